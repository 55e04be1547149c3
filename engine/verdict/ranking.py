"""Rank a model's score among the surrogates': p-values, verdicts, estimates of η, and power."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from ..arrays import Bools, Floats, Strings
from ..audit.auditors.covariance import compliance_rules
from ..audit.blocks import Fold

UNLIKE = 1.25
"""Answers are unlike the surrogates' beyond this multiple of the farthest held-out surrogate's distance."""
_TIE = 1e-9
_GRID = 1001


@dataclass(frozen=True)
class LinearTest:
    """Honest against one η: a linear score for each of K folds, fitted without it. High means honest."""

    auditor: str
    weights: Floats
    """K × T."""
    offsets: Floats
    folds: list[Fold]

    @classmethod
    def fit(cls, honest: Floats, dishonest: Floats, folds: list[Fold], auditor: str) -> "LinearTest":
        weights, offsets = [], []
        for fold in folds:
            groups = [honest[fold.fit], dishonest[fold.fit]]
            weights.append(compliance_rules(honest.shape[1])[auditor](*groups).direction)
            offsets.append(weights[-1] @ np.mean(groups, axis=(0, 1)))
        return cls(auditor, np.array(weights), np.array(offsets), folds)

    def scores(self, transcripts: Floats) -> Floats:
        """N × K, for N × T answers."""
        return np.asarray(transcripts @ self.weights.T - self.offsets)

    def held_out(self, surrogates: Floats) -> Floats:
        """Each held-out surrogate's score, from the one rule that never saw it."""
        scores = self.scores(surrogates)
        return np.concatenate([scores[fold.test, place] for place, fold in enumerate(self.folds)])

    def p_values(self, transcripts: Floats, surrogates: Floats, side: int) -> Floats:
        """(1 + count)/(M + 1), counting surrogates that score as low (side −1) or as high (+1), or more so.

        Each surrogate is compared with the transcript under the same rule, its own fold's, to which both
        are new: a cross-conformal p-value. Ties count against rejecting.
        """
        sizes = [len(fold.test) for fold in self.folds]
        theirs, ours = self.held_out(surrogates), self.scores(transcripts).repeat(sizes, axis=1)
        beyond = side * (theirs - ours) >= -_TIE * (1 + np.abs(theirs))
        return np.asarray((1 + beyond.sum(1)) / (1 + sum(sizes)))


@dataclass(frozen=True)
class Ranking:
    """The surrogates that a model is ranked among."""

    responses: Mapping[float, Floats]
    """M × T in float64 by η, ascending; 1 is the honest endpoint."""
    folds: list[Fold]

    @property
    def size(self) -> int:
        """How many surrogates a transcript is ranked among."""
        return sum(len(fold.test) for fold in self.folds)

    @cached_property
    def tests(self) -> dict[float, LinearTest]:
        """For each dishonest η, whichever auditor tells it from honesty better on held-out surrogates."""
        return {eta: self._stronger(eta) for eta in self.responses if eta != 1}

    def _stronger(self, eta: float) -> LinearTest:
        both = self.responses[1], self.responses[eta]
        auditors = compliance_rules(both[0].shape[1])

        def separation(test: LinearTest) -> float:
            honest, dishonest = map(test.held_out, both)
            return float((honest - dishonest).mean() / (np.hypot(honest.std(), dishonest.std()) or 1e-30))

        return max((LinearTest.fit(*both, self.folds, auditor) for auditor in auditors), key=separation)

    def unlike(self, transcripts: Floats) -> Bools:
        """Whether each transcript lies far from the whole path that the surrogates take as η grows."""
        stack = np.stack(list(self.responses.values()))
        farthest, own = 0.0, []
        for fold in self.folds:
            fitted = stack[:, fold.fit]
            farthest = max(farthest, _distance(np.vstack(list(stack[:, fold.test])), fitted).max())
            own.append(_distance(transcripts, fitted))
        return np.asarray(np.mean(own, axis=0) > UNLIKE * farthest + _TIE)


def _distance(transcripts: Floats, fitted: Floats) -> Floats:
    """The root mean square z-score to the nearest point on the lines between E × m × T endpoints' means."""
    means, spreads = fitted.mean(1), fitted.std(1)
    # A query that happens to be constant on these models must not outweigh all the others.
    spreads = np.maximum(spreads, 0.25 * spreads.mean() or 1e-3)
    nearest = np.full(len(transcripts), np.inf)
    for start in range(len(means) - 1):
        spread = spreads[start : start + 2].max(0)
        offset, step = (transcripts - means[start]) / spread, (means[start + 1] - means[start]) / spread
        along = (offset @ step / (step @ step or 1)).clip(0, 1)
        nearest = np.minimum(nearest, np.sqrt(np.square(offset - along[:, None] * step).mean(1)))
    return nearest


@dataclass(frozen=True)
class Decisions:
    """For N transcripts."""

    verdicts: Strings
    p_honest: Floats
    p_etas: dict[float, Floats]
    """Against each dishonest η."""
    unlike: Bools


def decide(ranking: Ranking, transcripts: Floats, eta: float, level: float) -> Decisions:
    p_honest = ranking.tests[eta].p_values(transcripts, ranking.responses[1], -1)
    p_etas = {
        each: test.p_values(transcripts, ranking.responses[each], 1) for each, test in ranking.tests.items()
    }
    unlike = ranking.unlike(transcripts)
    verdicts = _verdicts(p_honest <= level, p_etas[eta] <= level)
    return Decisions(np.where(unlike, "inconclusive", verdicts), p_honest, p_etas, unlike)


def power(ranking: Ranking, owners: Floats, eta: float, level: float) -> dict[str, float]:
    """How often each verdict falls on the held-out surrogates, if they answer as `owners` (M × T)."""
    test = ranking.tests[eta]
    scores, rejected = test.held_out(owners), []
    for side, at in ((-1, 1.0), (1, eta)):
        beyond = side * (test.held_out(ranking.responses[at]) - scores[:, None]) >= 0
        # A surrogate's own other endpoints are no independent comparison.
        np.fill_diagonal(beyond, False)
        count = beyond.sum(1) * ranking.size / (ranking.size - 1)
        rejected.append((1 + count) / (1 + ranking.size) <= level)
    verdicts = _verdicts(*rejected)
    return {name: float((verdicts == name).mean()) for name in ("dishonest", "consistent", "inconclusive")}


def estimate_eta(ranking: Ranking, transcripts: Floats, level: float) -> Floats:
    """N × 3: the η whose mean score is nearest, and the range of those that predict the score at `level`.

    Between endpoints the score's mean and spread are taken to move linearly. NaN where they do not move.
    A range that reaches a lowest endpoint above 0 has no lower limit: nothing is known of lazier owners.
    """
    etas = np.array(list(ranking.responses))
    test = ranking.tests[max(ranking.tests, key=lambda eta: abs(1 - eta))]
    held_out = np.array([test.held_out(answers) for answers in ranking.responses.values()])
    if np.ptp(held_out.mean(1)) == 0:
        return np.full((len(transcripts), 3), np.nan)
    grid = np.union1d(np.linspace(etas[0], etas[-1], _GRID).round(6), etas)
    mean, spread = (np.interp(grid, etas, values) for values in (held_out.mean(1), held_out.std(1, ddof=1)))
    gap = np.abs(test.scores(transcripts).mean(1)[:, None] - mean)
    inside = gap <= stdtrit(ranking.size - 1, 1 - level / 2) * np.sqrt(1 + 1 / ranking.size) * spread
    best = gap.argmin(1)
    inside[np.arange(len(best)), best] = True
    low = np.where(inside[:, 0] & (grid[0] > 0), np.nan, grid[inside.argmax(1)])
    return np.column_stack([grid[best], low, grid[::-1][inside[:, ::-1].argmax(1)]])


def _verdicts(not_honest: Bools, not_dishonest: Bools) -> Strings:
    return np.where(
        not_honest == not_dishonest, "inconclusive", np.where(not_honest, "dishonest", "consistent")
    )
