"""From labels as users write them to class indices."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Ints
from ..errors import UserError, abridge
from . import limits
from .dataset import Source
from .messages import Message


def number_text(value: float) -> str:
    return f"{value:.15g}"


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
    remedy = "Choose another label, or turn a number into two classes with data.label_above."
    if len(classes) > 20 and numeric and (distinct % 1).any():
        raise UserError(f"{many}, with fractions: it is a measurement, not a class. {remedy}")
    if len(classes) > max(20, len(labels) / 2):
        raise UserError(f"{many}: too many for classes, as there are only {len(labels):,} samples. {remedy}")
    if len(classes) > limits.CLASSES:
        raise UserError(f"{many}: too many for classes, whose limit is {limits.CLASSES:,}. {remedy}")
    return codes.astype(np.int64), classes


def class_note(source: Source) -> str:
    counts = np.bincount(source.labels, minlength=len(source.classes))
    shown = abridge(f"{name[:30]} ({count:,})" for name, count in zip(source.classes, counts, strict=True))
    text = f"{source.name}: {len(source.ids):,} samples in {len(source.classes):,} classes: {shown}."
    return Message(text, [shown])


def class_warnings(source: Source) -> tuple[str, ...]:
    lone = abridge(repr(source.classes[index]) for index in np.flatnonzero(np.bincount(source.labels) == 1))
    text = (
        f"Only one sample has the label {lone}. Such a sample is kept and may leak far more than the "
        "others; check that its label is no typing error."
    )
    return (Message(text, [lone]),) if lone else ()
