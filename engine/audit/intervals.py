"""An estimate with its 95% interval, and its three columns."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from ..arrays import Floats
from ..levels import LEVEL
from . import summaries


class Interval(NamedTuple):
    value: float = np.nan
    low: float = np.nan
    high: float = np.nan

    @classmethod
    def of_mean(cls, values: Floats, inflation: float = 1.0) -> "Interval":
        """Student's, over independent `values`."""
        if len(values) < 2:
            return cls()
        mean, spread = float(values.mean(dtype=np.float64)), values.std(ddof=1, dtype=np.float64)
        width = inflation * stdtrit(len(values) - 1, 0.975) * spread / np.sqrt(len(values))
        return cls(mean, mean - width, mean + width)

    def within(self, least: float, most: float) -> "Interval":
        return Interval(*np.clip(self, least, most).tolist())

    def columns(self, name: str) -> dict[str, float]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


def mean_over_secrets(
    name: str, secrets: Floats, decoys: Floats | None, choices: int = 1, limit: float = 1
) -> dict[str, Floats]:
    """The three columns of a mean along the last axis, where it is the highest of so many `choices`.

    A few secrets say little about their own spread, and it cannot be below the decoys'. The highest of
    several noisy means leans high, so the level is divided among them (Bonferroni).
    """
    spread = np.fmax(summaries.spread(secrets), np.nan if decoys is None else summaries.spread(decoys))
    quantile = round(-ndtri(LEVEL / 2 / choices), 6)
    mean, width = summaries.mean(secrets), quantile * spread / np.sqrt(summaries.count(secrets).clip(1))
    low, high = np.maximum(mean - width, -limit), np.minimum(mean + width, limit)
    return {name: mean, f"{name}_low": low, f"{name}_high": high}
