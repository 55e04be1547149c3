"""What an attack picked in each run, how often it was right, and the sampling error of that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special, stats

from ...arrays import Bools, Floats, Ints
from ...levels import LEVEL


def highest(scores: Floats, tiebreak: Floats, count: int) -> Ints:
    """The positions of the `count` highest scores, best first. Ties go by `tiebreak`, which is random."""
    near = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
    return near[np.lexsort((tiebreak[near], -scores[near]))[:count]]


@dataclass(frozen=True)
class Picks:
    """R runs × k picks, best first."""

    rows: Ints
    """Which row of the table each pick is."""
    hits: Bools

    def top(self, k: int) -> "Picks":
        return Picks(self.rows[:, :k], self.hits[:, :k])

    @property
    def rates(self) -> Floats:
        """Each run's share of hits: its PPV, or its accuracy if every candidate is a pick."""
        return self.hits.mean(axis=1)

    @property
    def rate(self) -> float:
        return float(self.hits.mean())

    @property
    def spread(self) -> float:
        """The standard deviation of `rates`; NaN for a single run."""
        return float(self.rates.std(ddof=1)) if len(self.hits) > 1 else np.nan


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float
    p_value: float
    """Against "the true value is zero or less"; doubled, so as to pass the level as `low` passes 0."""

    def columns(self, name: str, tested: bool | None = None) -> dict[str, float]:
        """As a table's columns. With `tested`, the p-value too: NaN if it is False."""
        interval = {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}
        return (
            interval
            if tested is None
            else {**interval, f"{name}_p_value": self.p_value if tested else np.nan}
        )


UNKNOWN = Estimate(np.nan, np.nan, np.nan, np.nan)


def difference(first: Picks, second: Picks | None = None, level: float = LEVEL) -> Estimate:
    """`first`'s rate less `second`'s (or alone), paired by run, with a 1 − `level` interval.

    Runs draw from one table, so the same lucky rows top several of them, and the spread over runs alone
    understates the error. The variance is clustered both ways, by run and by row (Cameron, Gelbach and
    Miller, 2011), and is never taken below that of independent picks, or of one pick.
    """
    sides = [(first, 1.0)] if second is None else [(first, 1.0), (second, -1.0)]
    by_run = np.sum([sign * picks.rates for picks, sign in sides], axis=0)
    value, runs = float(by_run.mean()), len(by_run)
    if runs < 2:
        return Estimate(value, np.nan, np.nan, np.nan)

    cells = np.concatenate([(picks.rows * runs + np.arange(runs)[:, None]).ravel() for picks, _ in sides])
    parts = np.concatenate(
        [sign * (picks.hits - picks.rate).ravel() / picks.hits.size for picks, sign in sides]
    )
    distinct, inverse = np.unique(cells, return_inverse=True)
    by_cell = np.bincount(inverse, parts)
    by_row = np.add.reduceat(by_cell, np.flatnonzero(np.diff(distinct // runs, prepend=-1)))

    independent = by_cell @ by_cell
    between = max(by_run.var(ddof=1) / runs, independent, first.hits.size**-2.0)
    shared = max(by_row @ by_row - independent, 0.0) * runs / (runs - 1)
    error = np.sqrt(between + shared)
    # Satterthwaite: only the first term rests on as few as R − 1 degrees of freedom.
    freedom = (runs - 1) * (1 + shared / between) ** 2
    half = float(special.stdtrit(freedom, 1 - level / 2) * error)
    least = 0.0 if second is None else -1.0
    p_value = min(2 * float(special.stdtr(freedom, -value / error)), 1.0)
    return Estimate(value, max(value - half, least), min(value + half, 1.0), p_value)


def over_best(attack: Picks, baselines: Sequence[Picks]) -> Estimate:
    """The attack's rate less that of the best baseline, with an interval that allows for the choice.

    Beating the best means beating each, so the low end and the p-value are the worst of the separate
    ones (an intersection-union test). Losing to any one is enough to lose, so the high end pays Bonferroni.
    A baseline itself gets no interval.
    """
    if any(attack is baseline for baseline in baselines):
        return replace(UNKNOWN, value=attack.rate - max(baseline.rate for baseline in baselines))
    each = [difference(attack, baseline) for baseline in baselines]
    wide = [difference(attack, baseline, LEVEL / len(baselines)) for baseline in baselines]
    return Estimate(
        min(estimate.value for estimate in each),
        float(np.min([estimate.low for estimate in each])),
        float(np.min([estimate.high for estimate in wide])),
        float(np.max([estimate.p_value for estimate in each])),
    )


def with_q_values(table: pd.DataFrame, name: str, family: list[str]) -> pd.DataFrame:
    """Replace `name`'s p-values by Benjamini–Hochberg q-values, among the rows that share `family`.

    A family holds every attack and known set that a reader could pick the best of.
    """
    p_values = f"{name}_p_value"
    tested = table.dropna(subset=p_values)
    q_values = tested.groupby(family, dropna=False)[p_values].transform(stats.false_discovery_control)
    return table.assign(**{p_values: q_values.astype(float)}).rename(columns={p_values: f"{name}_q_value"})
