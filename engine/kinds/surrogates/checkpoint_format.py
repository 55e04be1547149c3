"""What is in each kind of checkpoint, and under which names."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...arrays import Bools
from ...files import atomic
from ...models.learner import Outcome, Strength, Weights
from ...models.unlearning.outcome import MEASURED
from ...workfolder.checkpoints import Arrays, Series

_WEIGHTS, _MEMBER = "weights/", "member"
_STORED = {"responses": "margins"} | {f"{role}_utility": f"{role}_accuracy" for role in MEASURED}
"""The names of an outcome's arrays in a checkpoint, whatever the task."""
_FIELDS = {stored: name for name, stored in _STORED.items()}


def pack_trained(weights: Weights, member: Bools) -> Arrays:
    return {_WEIGHTS + name: array for name, array in weights.items()} | {
        _MEMBER: np.packbits(member, axis=1)
    }


def read_weights(series: Series, models: range) -> Weights:
    arrays = series.read(models, lambda name: name.startswith(_WEIGHTS))
    return {name.removeprefix(_WEIGHTS): array for name, array in arrays.items()}


def read_member(series: Series, models: range, secrets: int) -> Bools:
    packed = series.read(models, lambda name: name == _MEMBER)[_MEMBER]
    return np.unpackbits(packed, axis=1, count=secrets).view(bool)


def pack_outcomes(outcomes: Mapping[float, Outcome]) -> Arrays:
    return {
        f"{float(eta)!r}/{_STORED.get(name, name)}": array
        for eta, outcome in outcomes.items()
        for name, array in outcome.arrays().items()
    }


def read_outcomes(series: Series, models: range) -> dict[float, Outcome]:
    """By η, ascending."""
    grouped: dict[float, dict[str, Any]] = {}
    for name, array in series.read(models).items():
        eta, field = name.split("/")
        grouped.setdefault(float(eta), {})[_FIELDS.get(field, field)] = array
    return {eta: Outcome(**grouped[eta]) for eta in sorted(grouped)}


def write_strength(path: Path, strength: Strength) -> None:
    with atomic(path) as partial:
        partial.write_text(json.dumps(asdict(strength)), encoding="utf-8")


def read_strength(path: Path) -> Strength | None:
    try:
        saved = json.loads(path.read_text(encoding="utf-8"))
        return Strength(saved["rate"], tuple(saved["warnings"]), tuple(saved["notes"]))
    except (OSError, ValueError, KeyError, TypeError):
        return None


def pack_previews(previews: pd.DataFrame) -> Arrays:
    """Each column as its cells' bytes end to end, with their lengths; −1 marks an empty cell."""
    arrays: Arrays = {}
    for column in previews:
        cells = [None if pd.isna(cell) else cell for cell in previews[column]]
        encoded = [cell if isinstance(cell, bytes | None) else str(cell).encode() for cell in cells]
        arrays[column] = np.frombuffer(b"".join(cell or b"" for cell in encoded), np.uint8)
        arrays[f"{column}.lengths"] = np.array([-1 if cell is None else len(cell) for cell in encoded])
    return arrays


def unpack_previews(arrays: Arrays) -> pd.DataFrame:
    columns: dict[str, list[Any]] = {}
    for column in (name for name in arrays if "." not in name):
        content, lengths = arrays[column].tobytes(), arrays[f"{column}.lengths"]
        spans = zip(lengths.clip(0).cumsum().tolist(), lengths.tolist(), strict=True)
        cells = [None if length < 0 else content[end - length : end] for end, length in spans]
        columns[column] = cells if column == "image" else [None if c is None else c.decode() for c in cells]
    return pd.DataFrame(columns)
