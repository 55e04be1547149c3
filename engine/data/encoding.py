"""From a source to model inputs, with every statistic taken from the training rows alone."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Ints
from . import limits
from .dataset import Column, Dataset, Source

MOST_CATEGORIES = 100
"""A column's commonest categories get a feature each; the others share one."""
PIXEL_SAMPLE = 4096


def encode(source: Source, training: Ints) -> Dataset:
    """Scale and one-hot encode all of `source` by what its `training` rows show."""
    return replace(_encoded(source, training), task=source.task)


def _encoded(source: Source, training: Ints) -> Dataset:
    named = (source.labels, source.classes, source.ids)
    if not isinstance(source.inputs, tuple):
        shift, scale = _standardiser(source.inputs, training) if source.scale is None else (0.0, source.scale)
        return Dataset(source.name, source.inputs, *named, shift, scale, notes=source.notes)
    if source.inputs[0].kind == "text":
        texts = np.full((len(source.ids), 2), "", object)
        for place, column in enumerate(source.inputs, -len(source.inputs)):
            texts[:, place] = np.array(column.categories, object)[column.values]
        none = np.empty((len(texts), 0), np.float32)
        read: dict[str, Ints] = {column.name: np.arange(0) for column in source.inputs}
        return Dataset(
            source.name, none, *named, table=source.table, encoded=read, notes=source.notes, texts=texts
        )
    parts = [
        (_Number if column.kind == "number" else _Category)(column, training) for column in source.inputs
    ]
    ends = np.cumsum([part.width for part in parts])
    limits.check_bytes(
        4 * len(source.ids) * int(ends[-1]), f"{source.name}, encoded as {ends[-1]:,} features,"
    )
    features = np.zeros((len(source.ids), ends[-1]), np.float32)
    encoded = {}
    for column, part, end in zip(source.inputs, parts, ends, strict=True):
        part.fill(features[:, end - part.width : end])
        encoded[column.name] = np.arange(end - part.width, end)
    dataset = Dataset(source.name, features, *named, table=source.table, encoded=encoded, notes=source.notes)
    return replace(dataset, frame=source.frame, unencoded=(*source.left_out, *source.retyped))


def _standardiser(inputs: NDArray[Any], training: Ints) -> tuple[Floats, Floats]:
    """Mean and deviation by channel for images, by feature otherwise."""
    image = inputs.ndim > 2
    rows = inputs[training[:: -(-len(training) // PIXEL_SAMPLE)] if image else training]
    axes = (0, *range(2, inputs.ndim))
    mean = rows.mean(axes, dtype=np.float64, keepdims=True)[0]
    deviation = rows.std(axes, dtype=np.float64, keepdims=True)[0]
    return mean.astype(np.float32), np.where(deviation > 0, deviation, 1).astype(np.float32)


class _Number:
    """Standardised; a missing value becomes the mean, and sets a feature of its own."""

    def __init__(self, column: Column, training: Ints) -> None:
        self.values = column.values
        seen = self.values[training]
        known = seen[~np.isnan(seen)]
        self.mean: float = known.mean() if len(known) else 0.0
        self.deviation: float = (known.std() or 1.0) if len(known) else np.inf
        self.width = 1 + (len(known) < len(seen))

    def fill(self, out: Floats) -> None:
        absent = np.isnan(self.values)
        out[:, 0] = np.where(absent, 0, (self.values - self.mean) / self.deviation)
        out[:, 1:] = absent[:, None]


class _Category:
    """One-hot. A category that no training row has sets no feature."""

    def __init__(self, column: Column, training: Ints) -> None:
        self.values = column.values
        counts = np.bincount(self.values[training], minlength=len(column.categories))
        common = np.sort(np.argsort(-counts, kind="stable")[: min(MOST_CATEGORIES, np.count_nonzero(counts))])
        self.feature = np.where(counts > 0, len(common), -1)
        self.feature[common] = np.arange(len(common))
        self.width = int(self.feature.max()) + 1

    def fill(self, out: Floats) -> None:
        feature = self.feature[self.values]
        rows = np.flatnonzero(feature >= 0)
        out[rows, feature[rows]] = 1
