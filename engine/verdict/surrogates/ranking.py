"""Cross-conformal p-values, and the linear score that tells honest models from dishonest ones.

A statistic is fitted once for each of K folds of the surrogates, without that fold, so it gives N models
N × K scores. A model is compared with each surrogate under that surrogate's own fold's fit, to which both
are new.
"""

from dataclasses import dataclass

import numpy as np

from ...arrays import Floats, Ints
from ...audit.auditors.covariance import compliance_rules
from ...audit.blocks import Fold

_TIE = 1e-9


@dataclass(frozen=True)
class Ranking:
    folds: list[Fold]
    rehearsal: bool = False
    """The models to be ranked are the surrogates `ranked` themselves, as when working out the power."""

    @property
    def ranked(self) -> Ints:
        """The surrogates that a model is ranked among."""
        return np.concatenate([fold.test for fold in self.folds])

    @property
    def size(self) -> int:
        return len(self.ranked)

    @property
    def _own_fold(self) -> Ints:
        return np.repeat(np.arange(len(self.folds)), [len(fold.test) for fold in self.folds])

    def held_out(self, surrogates: Floats) -> Floats:
        """From all surrogates' M × K scores, each ranked one's under the fit that never saw it."""
        return surrogates[self.ranked, self._own_fold]

    def leads(self, models: Floats, surrogates: Floats) -> Floats:
        """N × `size`: how far each model scores above each surrogate. A tie is below zero."""
        return np.asarray(models[:, self._own_fold] - self._bars(surrogates))

    def p_values(self, models: Floats, surrogates: Floats) -> Floats:
        """(1 + the surrogates that score at least as high)/(M + 1), for N × … × K scores."""
        bars, folds = self._bars(surrogates), self._own_fold

        def as_high(bars: Floats, scores: Floats) -> Ints:
            return len(bars) - np.sort(bars).searchsorted(scores)

        if self.rehearsal:
            own = models[np.arange(self.size), ..., folds]
            # A surrogate's own other endpoints are no independent comparison.
            higher = (as_high(bars, own) - (bars >= own.T).T) * self.size / (self.size - 1)
        else:
            higher = np.sum([as_high(bars[folds == k], models[..., k]) for k in range(len(self.folds))], 0)
        return np.asarray((1 + higher) / (1 + self.size))

    def _bars(self, surrogates: Floats) -> Floats:
        theirs = self.held_out(surrogates)
        return np.asarray(theirs + _TIE * (1 + np.abs(theirs)))


@dataclass(frozen=True)
class HonestyScore:
    """Honest against one η. High means honest."""

    auditor: str
    weights: Floats
    """K × T."""
    offsets: Floats

    def __call__(self, responses: Floats) -> Floats:
        return np.asarray(responses @ self.weights.T - self.offsets)

    @classmethod
    def fit(cls, honest: Floats, dishonest: Floats, ranking: Ranking) -> "HonestyScore":
        """That of the auditor who separates the held-out surrogates better.

        With one fold the test is exact only if they choose nothing, so it is the paper's auditor.
        """
        groups = [(honest[fold.fit], dishonest[fold.fit]) for fold in ranking.folds]
        middles, scores = np.array([np.mean(both, axis=(0, 1)) for both in groups]), []
        for auditor, fit in compliance_rules(honest.shape[1] if len(groups) > 1 else 1).items():
            weights = np.array([fit(*both).direction for both in groups])
            scores.append(cls(auditor, weights, (weights * middles).sum(1)))

        def separation(score: HonestyScore) -> float:
            high, low = (ranking.held_out(score(group)) for group in (honest, dishonest))
            return float((high - low).mean() / (np.hypot(high.std(), low.std()) or 1e-30))

        return max(scores, key=separation)
