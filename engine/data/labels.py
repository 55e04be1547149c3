"""From labels as users write them to class indices, or to numbers."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Ints
from ..errors import UserError, abridge
from ..tasks.base import Labels, Task
from . import limits
from .dataset import Source, number_text
from .messages import Message

MANY = 20
LARGEST = 1e100
"""Of a number to predict. Its square must not overflow."""


def read_labels(labels: NDArray[Any], what: str, task: Task) -> tuple[Labels, tuple[str, ...]]:
    """The labels as the task takes them, and the classes if it has any."""
    if task.has_classes:
        return index_labels(labels, what)
    numbers = task.labels_of(labels)
    if (wrong := ~(np.abs(numbers) < LARGEST)).any():
        shown = abridge(map(repr, np.unique(labels[wrong].astype(str)).tolist()), 3)[:80]
        raise UserError(
            f"{what} should hold finite numbers for {task.name}, but holds {shown}. Correct that."
        )
    if not np.ptp(numbers):
        raise UserError(
            f"{what} has only the value {numbers[0]:g}, so nothing can be learnt. Choose another."
        )
    return numbers, ()


def index_labels(labels: NDArray[Any], what: str) -> tuple[Ints, tuple[str, ...]]:
    """Each label's index among the sorted classes, and their names. Labels are numbers or text."""
    distinct, codes = np.unique(labels, return_inverse=True)
    numeric = distinct.dtype.kind == "f"
    classes = tuple(map(number_text, distinct) if numeric else distinct.astype(str).tolist())
    if numeric and not np.isfinite(distinct).all():
        raise UserError(f"{what} has labels that are NaN or infinite. Give every sample a class.")
    if len(classes) < 2:
        raise UserError(f"{what} has only the class {abridge(classes)}; a classifier needs two or more.")
    many = f"{what} has {len(classes):,} different values ({abridge(classes, 3)[:80]})"
    remedy = (
        'Choose another label, predict the number with --task regression (data.task = "regression"), or turn '
        "it into two classes with data.label_above."
    )
    if len(classes) > 20 and numeric and (distinct % 1).any():
        raise UserError(f"{many}, with fractions: it is a measurement, not a class. {remedy}")
    if len(classes) > max(20, len(labels) / 2):
        raise UserError(f"{many}: too many for classes, as there are only {len(labels):,} samples. {remedy}")
    if len(classes) > limits.CLASSES:
        raise UserError(f"{many}: too many for classes, whose limit is {limits.CLASSES:,}. {remedy}")
    return codes.astype(np.int64), classes


def label_note(source: Source) -> str:
    if not source.classes:
        span = f"{source.labels.min():.10g} to {source.labels.max():.10g}"
        return Message(f"{source.name}: {len(source.ids):,} samples, with labels from {span}.", [span])
    counts = np.bincount(source.labels, minlength=len(source.classes))
    shown = abridge(f"{name[:30]} ({count:,})" for name, count in zip(source.classes, counts, strict=True))
    text = f"{source.name}: {len(source.ids):,} samples in {len(source.classes):,} classes: {shown}."
    return Message(text, [shown])


def class_warnings(source: Source) -> tuple[str, ...]:
    if not source.classes:
        return ()
    if (
        source.table is not None
        and len(source.classes) > MANY
        and all(re.fullmatch(r"-?[0-9.]+", name) for name in source.classes)
    ):
        quantity = (
            f"The label's {len(source.classes):,} different numbers are read as classes. If it is a "
            'quantity, give --task regression (data.task = "regression").'
        )
        return (quantity, *_lone_warnings(source))
    return _lone_warnings(source)


def _lone_warnings(source: Source) -> tuple[str, ...]:
    lone = abridge(repr(source.classes[index]) for index in np.flatnonzero(np.bincount(source.labels) == 1))
    text = (
        f"Only one sample has the label {lone}. Such a sample is kept and may leak far more than the "
        "others; check that its label is no typing error."
    )
    return (Message(text, [lone]),) if lone else ()
