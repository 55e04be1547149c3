"""An estimate with its 95% interval, and its three columns."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ..arrays import Floats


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
