"""An import's logits, probabilities or losses as margins."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit, logsumexp

from ...arrays import Floats, Ints
from ...errors import UserError
from ..imports import RESPONSE_AXES, ImportedArrays

KINDS = ("margins", "logits", "probabilities", "class1-probabilities", "losses")


def as_margins(imported: ImportedArrays, kind: str | None) -> ImportedArrays:
    imported = _converted(imported, kind)
    return replace(imported, warnings=imported.warnings + _class_1_warning(imported.arrays))


def _class_1_warning(arrays: dict[str, NDArray[Any]]) -> tuple[str, ...]:
    """Scores for class 1, taken for the true class's, make the models wrong about class 0."""
    margins, labels = arrays.get("honest", np.empty(0)), np.ravel(arrays.get("label", ())).astype(str)
    classes = np.unique(labels)
    if margins.dtype.kind != "f" or margins.shape[1:] != labels.shape or len(classes) != 2:
        return ()
    if (wrong := np.mean(margins[:, labels == classes[0]] < 0)) <= 0.5:
        return ()
    return (
        f"As the responses were read, the models are wrong on {wrong:.0%} of the first class. If each "
        "response is the score of class 1, and not of the sample's own class, import again with "
        "--responses class1-probabilities or, for one logit, --responses logits.",
    )


def _converted(imported: ImportedArrays, kind: str | None) -> ImportedArrays:
    arrays = imported.arrays
    if not (given := imported.responses):
        return imported
    honest = given["honest"]
    bounded = honest.min() >= 0 and honest.max() <= 1
    if kind is None and honest.ndim == 3 and honest.shape[2] > 1 and "label" in arrays:
        kind = "probabilities" if bounded and np.allclose(honest.sum(2), 1, atol=0.02) else "logits"
    if kind is None and bounded:
        warning = (
            "Every response is between 0 and 1, as probabilities are, but they were taken for margins. If "
            "they are probabilities, import again with --responses probabilities."
        )
        return replace(imported, warnings=(*imported.warnings, warning))
    if kind in (None, "margins"):
        return imported
    margins = {name: _convert(array, name, kind, arrays.get("label")) for name, array in given.items()}
    warnings = () if kind == "logits" else _cap(margins, kind)
    note = f"The responses were read as {kind}, and turned into true-class margins."
    return ImportedArrays(arrays | margins, "margins", (*imported.notes, note), imported.warnings + warnings)


def _convert(array: NDArray[Any], name: str, kind: str, labels: NDArray[Any] | None) -> Floats:
    by_class = array.ndim == RESPONSE_AXES[name] + 1 and array.shape[-1] > 1
    high = None if kind == "logits" else np.inf if kind == "losses" else 1 + 1e-6
    if high and (bad := (array < 0) | (array > high)).any():
        raise UserError(
            f"The responses in {name!r} cannot be {kind}: one is {array[bad][0]:g}. Say what they are with "
            "--responses."
        )
    with np.errstate(divide="ignore", invalid="ignore"):
        if kind == "losses":
            return np.asarray(-array - np.log(-np.expm1(-array.astype(np.float64))), np.float32)
        if by_class:
            true = _classes(labels, array.shape[-2], array.shape[-1])
            # A model at a time, so that the float64 copy stays small.
            models = array.reshape(-1, *array.shape[-2:]).astype(
                np.result_type(array, np.float32), copy=False
            )
            parts = [_margin(model if kind == "logits" else np.log(model), true) for model in models]
            return np.array(parts, np.float32).reshape(array.shape[:-1])
        odds = array if kind == "logits" else logit(np.minimum(array, 1, dtype=np.float64))
        sign = 1 if kind == "probabilities" else 2 * _classes(labels, array.shape[-1], 2) - 1
        return np.asarray(odds * sign, np.float32)


def _margin(logits: Floats, true: Ints) -> Floats:
    others = logits.astype(np.float64)
    rows = np.arange(len(true))
    others[rows, true] = -np.inf
    return logits[rows, true] - logsumexp(others, axis=1)


def _classes(labels: NDArray[Any] | None, probes: int, classes: int) -> Ints:
    try:
        numbers = np.asarray(labels, float).ravel()
    except ValueError:
        numbers = np.empty(0)
    if len(numbers) != probes or not np.isin(numbers, np.arange(classes)).all():
        raise UserError(
            f"A margin needs the true class: 'label' should give each of the {probes:,} samples a whole "
            f"number from 0 to {classes - 1}, its place among the model's outputs. Subtract 1 from labels "
            "that start at 1."
        )
    return numbers.astype(int)


def _cap(margins: dict[str, Floats], kind: str) -> tuple[str, ...]:
    """Put infinite margins just past the finite ones. A cap that differed by endpoint would be a signal."""
    count = sum(int(np.isinf(array).sum()) for array in margins.values())
    if not count:
        return ()
    edge = max(np.abs(array[np.isfinite(array)]).max(initial=0) for array in margins.values()) + np.log(2)
    for array in margins.values():
        np.clip(array, -edge, edge, out=array)
    return (
        f"{count:,} of {sum(array.size for array in margins.values()):,} {kind} had been rounded to "
        f"certainty, and were given the margin ±{edge:.1f}. Rounding hides leakage: export logits or "
        "margins if you can.",
    )
