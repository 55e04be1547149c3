"""Means and percentiles that skip NaN, and are NaN without a warning where nothing is left."""

import numpy as np

from ..arrays import Floats, Ints


def count(values: Floats, axis: int = -1) -> Ints:
    return np.asarray(np.isfinite(values).sum(axis))


def mean(values: Floats, axis: int = -1) -> Floats:
    known = np.isfinite(values)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(known, values, 0).sum(axis, dtype=np.float64) / known.sum(axis))


def spread(values: Floats) -> Floats:
    """The standard deviation along the last axis; NaN for fewer than two values."""
    known = count(values)
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray(np.sqrt(mean((values - mean(values)[..., None]) ** 2) * known / (known - 1)))


def percentile(values: Floats, level: float | Floats) -> Floats:
    """Along the last axis, by linear interpolation."""
    empty = count(values) == 0
    found = np.nanpercentile(np.where(empty[..., None], 0, values), level, axis=-1)
    return np.where(empty, np.nan, found)
