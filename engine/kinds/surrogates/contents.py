"""What is in each kind of checkpoint, and under which names."""

import json
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path

import numpy as np

from ...arrays import Bools
from ...models.training.setup import Weights
from ...models.unlearning.outcome import Outcome, Strength
from ...workfolder.checkpoints import Arrays, Series

_WEIGHTS, _MEMBER = "weights/", "member"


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
        f"{float(eta)!r}/{field.name}": getattr(outcome, field.name)
        for eta, outcome in outcomes.items()
        for field in fields(Outcome)
    }


def read_outcomes(series: Series, models: range) -> dict[float, Outcome]:
    """By η, ascending."""
    grouped: dict[float, Arrays] = {}
    for name, array in series.read(models).items():
        eta, field = name.split("/")
        grouped.setdefault(float(eta), {})[field] = array
    return {eta: Outcome(**grouped[eta]) for eta in sorted(grouped)}


def read_strength(path: Path) -> Strength | None:
    try:
        saved = json.loads(path.read_text(encoding="utf-8"))
        return Strength(saved["rate"], tuple(saved["warnings"]), tuple(saved["notes"]))
    except (OSError, ValueError, KeyError, TypeError):
        return None
