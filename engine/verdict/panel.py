"""The surrogates that a deployed model is ranked among, and the rules that score both."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Bools, Floats
from ..audit.auditors.covariance import MOST_QUERIES, whitener
from ..audit.blocks import Fold
from ..audit.rule import fit_rule

STRANGE = 1.25
"""Answers are unlike the surrogates' beyond this multiple of the farthest held-out surrogate's distance."""
_TIE = 1e-9


@dataclass(frozen=True)
class Test:
    """Honest against one η: a linear score for each of K folds, fitted without it. High means honest."""

    auditor: str
    weights: Floats
    """K × T."""
    offsets: Floats
    folds: list[Fold]

    @classmethod
    def fit(cls, honest: Floats, dishonest: Floats, folds: list[Fold], auditor: str) -> "Test":
        weights, offsets = [], []
        for fold in folds:
            groups = [honest[fold.fit], dishonest[fold.fit]]
            if auditor == "diagonal":
                rule = fit_rule(*groups)
                weights.append(rule.weight)
            else:
                mixing = whitener(groups)
                weights.append(
                    mixing @ fit_rule(*((group - groups[0][0]) @ mixing for group in groups)).weight
                )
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
class Panel:
    answers: Mapping[float, Floats]
    """M × T in float64 by η, ascending; 1 is the honest endpoint."""
    folds: list[Fold]

    @property
    def size(self) -> int:
        """How many surrogates a transcript is ranked among."""
        return sum(len(fold.test) for fold in self.folds)

    @cached_property
    def tests(self) -> dict[float, Test]:
        """For each dishonest η, whichever auditor tells it from honesty better on held-out surrogates."""
        return {eta: self._stronger(eta) for eta in self.answers if eta != 1}

    def _stronger(self, eta: float) -> Test:
        both = self.answers[1], self.answers[eta]
        auditors = ("diagonal", "covariance") if 1 < both[0].shape[1] <= MOST_QUERIES else ("diagonal",)

        def separation(test: Test) -> float:
            honest, dishonest = map(test.held_out, both)
            return float((honest - dishonest).mean() / (np.hypot(honest.std(), dishonest.std()) or 1e-30))

        return max((Test.fit(*both, self.folds, auditor) for auditor in auditors), key=separation)

    def strange(self, transcripts: Floats) -> Bools:
        """Whether each transcript lies far from the whole path that the surrogates take as η grows."""
        stack = np.stack(list(self.answers.values()))
        farthest, own = 0.0, []
        for fold in self.folds:
            fitted = stack[:, fold.fit]
            farthest = max(farthest, _distance(np.vstack(list(stack[:, fold.test])), fitted).max())
            own.append(_distance(transcripts, fitted))
        return np.asarray(np.mean(own, axis=0) > STRANGE * farthest + _TIE)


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
