"""From the arrays of an import file to checked evidence."""

import hashlib
import re
from collections.abc import Mapping
from typing import Any, cast, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..arrays import Bools, Floats, Ints, Strings
from ..audit import blocks
from ..audit.blocks import infer_block
from ..audit.cube import ROLES, TRAINED, Cube, Endpoint, Probes, SecretKind, Secrets, choose_tracked
from ..audit.evidence import Evidence
from ..audit.health import check_cube
from ..data import limits
from ..errors import UserError, abridge, suggest
from ..study.surrogates import ImportedStudy
from .guide import GUIDE_SHAPES, guide_from
from .responses import task_of

Arrays = Mapping[str, NDArray[Any]]

METHOD = "imported"
FEWEST_MODELS = 8
LARGEST_RESPONSE = 1e9
SHAPES = {
    "honest": "MP",
    "member": "MS",
    "eta": "E",
    "dishonest": "EMP",
    "original": "MP",
    "retrained": "MP",
    "skipping": "MF",
    "sample_id": "P",
    "role": "P",
    "label": "P",
    "secret_id": "S",
    "task": "",
    **GUIDE_SHAPES,
    # `export` adds the rest, so that importing its file repeats the study's estimates.
    "secret_probe": "S",
    "tracked": "T",
    "neighbours": "SK",
    "settings": "O",
    **dict.fromkeys(("task_fields", "method", "secret_kind", "block", "population", "train_size"), ""),
}
_SETTING = re.compile(r"(seed|audit\.(?!queries=)\w+)=[\w\[\]\", .]+")
_AXES = {
    "M": "models",
    "P": "probes",
    "S": "secrets",
    "E": "dishonest endpoints",
    "A": "the first probes",
    "F": "the first probes, up to the last that is not retained",
    "T": "tracked secrets",
    "G": "probes that are not retained",
    "K": "neighbours",
    "O": "settings",
}


def evidence_from(arrays: Arrays, study: ImportedStudy, source: str) -> Evidence:
    """`dishonest` and `eta` may both be absent, for models that unlearned nothing."""
    sizes = _check_shapes(arrays)
    member = _bits(arrays["member"])
    probes = Probes(_ids(arrays, "sample_id", sizes["P"]), _roles(arrays, sizes["P"]))
    secret_ids = _ids(arrays, "secret_id", sizes["S"])
    cube = Cube(
        responses=_responses(arrays, _method(arrays)),
        probes=probes,
        member=member,
        secrets=_secrets(arrays, secret_ids, probes, sizes.get("A", sizes["P"]), study),
        etas=tuple(sorted(_etas(arrays))),
        block=_block(arrays, member),
        population=_count(arrays, "population"),
        guide=guide_from(arrays, probes),
        task=task_of(arrays),
        skipping=_skipping(arrays, probes),
    )
    warnings = []
    varied = np.flatnonzero(member.any(0) & ~member.all(0))
    if len(twins := np.intersect1d(blocks.indistinguishable(member), varied)):
        warnings.append(
            f"{len(twins):,} secrets ({abridge(secret_ids[twins])}) have a membership column equal or "
            "complementary to another's, so a leak of one shows as a leak of the other. Use more models."
        )
    labelled = "label" in arrays
    digest = hashlib.sha256()
    for name in sorted(arrays):
        digest.update(name.encode())
        digest.update(np.ascontiguousarray(arrays[name]).view(np.uint8).data)
    return Evidence(
        cube,
        previews=pd.DataFrame({"sample": probes.ids, "label": _text(arrays["label"])}) if labelled else None,
        retrained=_finite(arrays, "retrained") if "retrained" in arrays else None,
        health=check_cube(cube, cube.task.labels_of(_text(arrays["label"])) if labelled else None),
        warnings=tuple(warnings),
        source=source,
        fingerprint=digest.hexdigest(),
        train_size=_count(arrays, "train_size"),
    )


def _check_shapes(arrays: Arrays) -> dict[str, int]:
    for name in arrays:
        if name not in SHAPES:
            raise UserError(f"The import file has an unknown array {name!r}. {suggest(name, SHAPES)}")
    needed = ["honest", "member", *(["dishonest", "eta"] if {"dishonest", "eta"} & set(arrays) else [])]
    sizes: dict[str, int] = {}
    # With `tracked`, the dishonest endpoints may stop short of the untracked secrets' own samples.
    for name, axes in (
        SHAPES | ({"dishonest": "EMA", "original": "MA"} if "tracked" in arrays else {})
    ).items():
        meaning = " × ".join(_AXES[axis] for axis in axes) or "one value"
        if name not in arrays:
            if name in needed:
                raise UserError(f"The import file has no array {name!r}. Add it, with the shape {meaning}.")
            continue
        shape = arrays[name].shape
        expected = " × ".join(str(sizes.get(axis, axis)) for axis in axes) or "()"
        if len(shape) != len(axes) or any(
            sizes.setdefault(a, n) != n for a, n in zip(axes, shape, strict=True)
        ):
            raise UserError(f"The array {name!r} has the shape {shape}. It should be {expected} ({meaning}).")
        if 0 in shape and "E" not in axes:
            raise UserError(f"The array {name!r} is empty: its shape is {shape}. It should be {meaning}.")
    if sizes.get("A", 0) > sizes["P"]:
        raise UserError(
            f"'dishonest' or 'original' has more than the {sizes['P']} probes of 'honest'. Give the same."
        )
    limits.check_count(sizes["M"], limits.MODELS, "models", "The import")
    if sizes["M"] < FEWEST_MODELS:
        raise UserError(
            f"{sizes['M']} models are too few to fit a rule on some and score it on others. Give at least "
            f"{FEWEST_MODELS}, one in each row of 'honest'; finding the samples that leak takes hundreds."
        )
    return sizes


def _numbers(array: NDArray[Any], name: str) -> NDArray[Any]:
    if array.dtype.kind not in "fiub":
        raise UserError(f"The array {name!r} holds {array.dtype}. It should hold real numbers.")
    return array


def _finite(arrays: Arrays, name: str) -> Floats:
    with np.errstate(over="ignore"):
        given = _numbers(arrays[name], name).astype(np.float32, copy=False)
    if (bad := ~(np.abs(given) <= LARGEST_RESPONSE)).any():
        first = [int(index) for index in np.argwhere(bad)[0]]
        raise UserError(
            f"The array {name!r} has {bad.sum():,} responses that are NaN, "
            "infinite or too large; "
            f"the first is {arrays[name][*first]} at {first}. Compute them in float32 or finer, and leave "
            "out any model that diverged."
        )
    return given


def _etas(arrays: Arrays) -> list[float]:
    # Through text, so that a float32 0.1 is the 0.1 that --eta names.
    etas = [float(str(eta + 0)) for eta in _numbers(arrays.get("eta", np.empty(0)), "eta")]
    if not all(0 <= eta < np.inf for eta in etas) or len(set(etas)) < len(etas):
        raise UserError(
            f"The array 'eta' is {etas}, which is impossible. Each η is the share of the honest unlearning "
            "that an endpoint did: give distinct numbers from 0 up."
        )
    return etas


def _responses(arrays: Arrays, method: str) -> dict[Endpoint, Floats]:
    responses = {TRAINED: _finite(arrays, "original")} if "original" in arrays else {}
    responses[Endpoint(method, 1.0)] = _finite(arrays, "honest")
    if "dishonest" not in arrays:
        return responses
    for eta, given in zip(_etas(arrays), _finite(arrays, "dishonest"), strict=True):
        known = responses.setdefault(TRAINED if eta == 0 else Endpoint(method, eta), given)
        if not np.array_equal(known[:, : given.shape[1]], given):
            twin = "original" if eta == 0 else "honest"
            raise UserError(
                f"The array 'eta' has η = {eta:g}, which is the {twin!r} endpoint, "
                "but 'dishonest' gives other "
                "responses for it. Give that endpoint another η."
            )
    return responses


def _skipping(arrays: Arrays, probes: Probes) -> dict[str, Floats]:
    if "skipping" not in arrays:
        return {}
    needed = np.flatnonzero(probes.roles != "retained").max(initial=0) + 1
    if not needed <= (given := arrays["skipping"].shape[1]) <= len(probes.ids):
        raise UserError(
            f"The array 'skipping' has {given:,} probes. Give those of 'honest', or its first {needed:,}."
        )
    return {_method(arrays): _finite(arrays, "skipping")[:, :needed]}


def _bits(member: NDArray[Any]) -> Bools:
    if (bad := (_numbers(member, "member") != 0) & (member != 1)).any():
        first = [int(index) for index in np.argwhere(bad)[0]]
        raise UserError(f"The array 'member' has {member[*first]} at {first}. It should hold only 0 and 1.")
    return member.astype(bool, copy=False)


def _text(array: NDArray[Any]) -> Strings:
    if array.dtype.kind == "S":
        return np.char.decode(array, "utf-8", "replace")
    whole = array.dtype.kind == "f" and np.isfinite(array).all() and (array == array.round()).all()
    return (array.astype(np.int64) if whole else array).astype(str)


def _ids(arrays: Arrays, name: str, count: int) -> Strings:
    ids = _text(arrays.get(name, np.arange(count)))
    if (repeated := pd.Index(ids).duplicated()).any():
        raise UserError(f"The array {name!r} repeats {abridge(ids[repeated])}. Give each its own id.")
    return ids


def _roles(arrays: Arrays, count: int) -> Strings:
    roles = np.char.lower(np.char.strip(_text(arrays.get("role", np.full(count, "validation")))))
    for role in np.setdiff1d(roles, ROLES):
        raise UserError(f"The array 'role' has the unknown role {str(role)!r}. {suggest(str(role), ROLES)}")
    return roles


def settings_in(arrays: Arrays) -> list[str]:
    """As `--set` takes them. A file may set only its seed and its audit, and may name no other file."""
    settings = [str(setting) for setting in np.ravel(arrays.get("settings", ()))]
    for setting in settings:
        if not _SETTING.fullmatch(setting):
            raise UserError(
                f"The array 'settings' may set only seed and audit keys, not {setting[:60]!r}. Remove it."
            )
    return settings


def _method(arrays: Arrays) -> str:
    method = str(arrays.get("method", METHOD))
    if not 0 < len(method) <= 200 or method == TRAINED.method:
        raise UserError(f"The method cannot be called {method[:40]!r}. Give it another short name.")
    return method


def _count(arrays: Arrays, name: str) -> int | None:
    return int(_indices(arrays, name, 1, 2**53)) if name in arrays else None


def _block(arrays: Arrays, member: Bools) -> int:
    if (block := _count(arrays, "block")) is None:
        return infer_block(member)
    if len(member) % block or np.ptp(member.reshape(-1, block, member.shape[1]).sum(1), axis=0).any():
        raise UserError(
            f"The array 'block' is {block}, but 'member' is not balanced in such runs of models. Remove it."
        )
    return block


def _secrets(arrays: Arrays, ids: Strings, probes: Probes, answered: int, study: ImportedStudy) -> Secrets:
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
