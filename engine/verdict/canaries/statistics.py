"""Gaps between paired records, and the sign-flip tests on them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ...arrays import Floats, Ints
from ...tasks.base import Labels, Task

FLIPS = 19_999
"""Random sign patterns in a test. Up to 14 pairs, all patterns are tried instead."""
PAIRS_A_REFERENCE = 20
FEWEST_OF_A_LABEL = 10
POWER, POWER_OF_A_STEP = 0.9, 0.99
"""The chance that advice aims at: to detect a trace, and to pass each of the tests that clearing takes."""


def gaps(scores: Floats, references: Floats, pairs: Ints) -> Floats:
    """Each first record's score minus its partner's, less what the references' gaps explain of that.

    The regression has no intercept, so turning a pair round changes that gap's sign and nothing else.
    """
    first, second = pairs.T
    own = scores[first] - scores[second]
    theirs = (references[first] - references[second])[:, : len(pairs) // PAIRS_A_REFERENCE]
    left = own - theirs @ np.linalg.lstsq(theirs, own)[0]
    return np.asarray(left.round(12) + 0.0)


def distances(scores: Floats, labels: Ints) -> Floats:
    """How far each score lies from the median of its label. A filter's stock replies lie too close.

    Rare labels share a median.
    """
    groups = np.where(np.bincount(labels)[labels] < FEWEST_OF_A_LABEL, -1, labels)
    return np.asarray(np.abs(scores - pd.Series(scores).groupby(groups).transform("median")))


def resemblance(after: Floats, before: Floats, labels: Labels, task: Task) -> float:
    """Lin's concordance of two models' answers, in what they say beyond a constant reply.

    It is 1 for the same answers, and about 0 for unrelated or constant ones.
    """
    late, early = (task.informed(answers, labels).round(12) for answers in (after, before))
    return float(2 * late @ early / (late @ late + early @ early or 1))


@dataclass(frozen=True)
class Flips:
    """Sums of gaps under many tosses of the coins."""

    sums: Floats
    """A row a toss, the observed one first, and a column for each column of gaps."""

    @classmethod
    def of(cls, gaps: Floats, random: np.random.Generator, count: int = FLIPS) -> Self:
        """`gaps` has a row a pair."""
        pairs, observed = len(gaps), gaps.sum(0)
        if 2**pairs <= count + 1:
            turned = [(np.arange(1, 2**pairs)[:, None] >> np.arange(pairs) & 1) @ gaps]
        else:
            sizes = np.diff([*range(0, count, 500), count])
            turned = [random.integers(2, size=(size, pairs), dtype=bool) @ gaps for size in sizes]
        return cls(np.vstack([observed, observed - 2 * np.concatenate(turned)]))

    def p_above(self, *weights: float) -> float:
        """One-sided: is this mix of the first columns larger than coin tosses make it? Ties count against."""
        return p_value(self.sums[:, : len(weights)] @ np.array(weights))

    def p_either(self, *weights: float) -> float:
        return p_value(np.abs(self.sums[:, : len(weights)] @ np.array(weights)))

    def p_together(self, columns: list[int], sizes: Floats) -> Floats:
        """Two-sided p-values that share one level: each column's sum against the largest of them all.

        `sizes` puts the columns on one scale, and must not depend on the coins.
        """
        sums = np.abs(self.sums[:, columns]) / np.where(sizes[columns] > 0, sizes[columns], 1)
        return np.asarray((sums.max(1)[:, None] >= sums[0] - 1e-9).mean(0))

    def ratio_interval(self, level: float) -> tuple[float | None, float | None]:
        """The ρ around the ratio of the sums for which the first column − ρ × the second is not rejected.

        It has no ends unless the second column is significant. It holds 0 just when the first, alone, is not.
        """
        if self.p_either(0, 1) > level:
            return None, None

        def kept(ratio: float) -> bool:
            return self.p_either(1, -ratio) > level

        def end(side: int) -> float:
            inner = float(self.sums[0, 0] / self.sums[0, 1])
            outer = 0.0 if side * inner < 0 else inner + side
            while kept(outer):
                inner, outer = outer, outer + side * (1 + abs(outer))
            while abs(outer - inner) > 1e-8 * (1 + abs(inner)):
                middle = (inner + outer) / 2
                inner, outer = (middle, outer) if kept(middle) else (inner, middle)
            return inner

        return end(-1), end(1)


def p_value(statistics: Floats) -> float:
    """The share that are at least as large as the first, which is the observed one."""
    return float(np.mean(statistics >= statistics[0] - 1e-9))


def fewest_pairs(level: float) -> int:
    """With fewer, no outcome has a two-sided p-value at or under the level."""
    return int(np.ceil(np.log2(2 / level)))


def pairs_to_detect(gaps: Floats, level: float, *, sides: int = 2, power: float = POWER) -> int | None:
    """About how many pairs like these give a significant positive sum, with the chance `power`."""
    if gaps.mean() <= 0:
        return None
    needed = (ndtri(1 - level / sides) * np.sqrt(np.mean(gaps**2)) + ndtri(power) * gaps.std()) / gaps.mean()
    return max(_rounded_up(needed**2), fewest_pairs(level))


def pairs_to_clear(before: Floats, after: Floats, level: float, tolerance: float) -> int | None:
    """The same for `forgotten`, if in truth no trace remains."""
    noise = after - after.mean()
    needs = [
        pairs_to_detect(tolerance * before + side * noise, level, sides=1, power=POWER_OF_A_STEP)
        for side in (1, -1)
    ]
    needs.append(pairs_to_detect(before, level, power=POWER_OF_A_STEP))
    return None if None in needs else max(need or 0 for need in needs)


def _rounded_up(count: float) -> int:
    step = 10 ** max(1, int(np.log10(max(count, 1))) - 1)
    return int(np.ceil(count / step) * step)
