"""The arrays that `export` adds to an import file, so that importing it repeats the study's estimates."""

import re
from collections.abc import Mapping
from typing import Any, cast, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..arrays import Bools, Ints, Strings
from ..audit.blocks import infer_block
from ..audit.cube import TRAINED, Probes, SecretKind, Secrets, choose_tracked
from ..errors import UserError
from ..study.imported import ImportedStudy

Arrays = Mapping[str, NDArray[Any]]

METHOD = "imported"
EXTRA_SHAPES = {
    "secret_probe": "S",
    "tracked": "T",
    "neighbours": "SK",
    "settings": "O",
    **dict.fromkeys(("method", "secret_kind", "block", "population", "train_size"), ""),
}
_SETTING = re.compile(r"(seed|audit\.(?!queries=)\w+)=[\w\[\]\", .]+")


def settings_in(arrays: Arrays) -> list[str]:
    """As `--set` takes them. A file may set only its seed and its audit, and may name no other file."""
    settings = [str(setting) for setting in np.ravel(arrays.get("settings", ()))]
    for setting in settings:
        if not _SETTING.fullmatch(setting):
            raise UserError(
                f"The array 'settings' may set only seed and audit keys, not {setting[:60]!r}. Remove it."
            )
    return settings


def method_in(arrays: Arrays) -> str:
    method = str(arrays.get("method", METHOD))
    if not 0 < len(method) <= 200 or method == TRAINED.method:
        raise UserError(f"The method cannot be called {method[:40]!r}. Give it another short name.")
    return method


def count_in(arrays: Arrays, name: str) -> int | None:
    return int(_indices(arrays, name, 1, 2**53)) if name in arrays else None


def block_in(arrays: Arrays, member: Bools) -> int:
    if (block := count_in(arrays, "block")) is None:
        return infer_block(member)
    if len(member) % block or np.ptp(member.reshape(-1, block, member.shape[1]).sum(1), axis=0).any():
        raise UserError(
            f"The array 'block' is {block}, but 'member' is not balanced in such runs of models. Remove it."
        )
    return block


def secrets_in(arrays: Arrays, ids: Strings, probes: Probes, answered: int, study: ImportedStudy) -> Secrets:
    """`answered` is how many probes, from the first, have responses at every endpoint."""
    if (kind := str(arrays.get("secret_kind", "sample"))) not in get_args(SecretKind):
        raise UserError(f"The array 'secret_kind' is {kind[:40]!r}. Use sample, group or property.")
    own: Ints = pd.Index(probes.ids).get_indexer(ids)
    own[probes.roles[own] != "retained"] = -1
    if "secret_probe" in arrays:
        own = _indices(arrays, "secret_probe", -1, len(probes.ids))
    tracked = choose_tracked(len(ids), study.audit.tracked, study.seed)
    if "tracked" in arrays:
        tracked = np.unique(_indices(arrays, "tracked", 0, len(ids)))
    if own[tracked].max() >= answered or (probes.roles[answered:] != "retained").any():
        raise UserError(
            f"'dishonest' or 'original' covers only the first {answered:,} probes. Those must include every "
            "validation and forget probe, and the tracked secrets' own. Give all probes at every endpoint."
        )
    neighbours = _indices(arrays, "neighbours", 0, answered) if "neighbours" in arrays else None
    return Secrets(ids, own, tracked, cast(SecretKind, kind), neighbours)


def _indices(arrays: Arrays, name: str, low: int, high: int) -> Ints:
    array = arrays[name]
    if array.dtype.kind not in "iu" or array.min() < low or array.max() >= high:
        raise UserError(
            f"The array {name!r} should hold whole numbers from {low} to {high - 1:,}. Mend or remove it."
        )
    return array.astype(np.int64)
