"""Means and percentiles that skip NaN, and are NaN without a warning where nothing is left."""

import numpy as np

from ..arrays import Floats, Ints


def count(values: Floats, axis: int = -1) -> Ints:
    return np.asarray(np.isfinite(values).sum(axis))


def mean(values: Floats, axis: int = -1) -> Floats:
    with np.errstate(invalid="ignore"):
        total = values.sum(axis, dtype=np.float64)
    if values.shape[axis] and np.isfinite(total).all():
        return np.asarray(total / values.shape[axis])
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
    # With no NaN to skip, the plain one gives the same, and is not a loop over the rows.
    quantile = np.nanpercentile if np.isnan(values[~empty]).any() else np.percentile
    found = quantile(np.where(empty[..., None], 0, values), level, axis=-1)
    return np.where(empty, np.nan, found)
