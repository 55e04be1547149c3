"""Two checks on a verdict: that the model resembles the surrogates, and that it kept no single person.

A verdict ranks one score, so whatever moves that score, a temperature or another recipe, would pass for
unlearning or for cheating; and a few people who were kept barely move it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...arrays import Bools, Floats
from ...audit.auditors.covariance import MOST_QUERIES, whitener
from .ranking import Ranking

FEWEST_CONTROLS = 10
"""With fewer, a verdict is not called calibrated."""
_STATISTICS = 3
_FAR = 1.25


def surrogates_needed(level: float) -> int:
    """With fewer than this, the fit check's least p-value is above `level`."""
    return math.ceil(_STATISTICS / level - 1e-9) - 1


def _spread(responses: Floats) -> Floats:
    """A query that happens to be constant on these models must not outweigh all the others."""
    spread = responses.std(0)
    return np.asarray(np.maximum(spread, 0.25 * spread.mean() or 1e-3))


@dataclass(frozen=True)
class FitCheck:
    """Whether a model's responses, as a whole, look like those of one endpoint's surrogates."""

    surrogates: Floats
    means: Floats
    """K × T."""
    mixings: Sequence[Floats]
    """Each fold's T × T whitening, or only its diagonal."""
    scales: Floats
    """K × T: each control's mean over its variance, and 0 for the other queries."""

    @classmethod
    def of(cls, surrogates: Floats, controls: Bools, ranking: Ranking) -> "FitCheck":
        means, mixings, scales = [], [], []
        for fold in ranking.folds:
            fitted = surrogates[fold.fit]
            mean, spread = fitted.mean(0), _spread(fitted)
            damping = np.where(fitted.std(0) > 0, fitted.std(0), 1) / spread
            mixings.append(whitener([fitted]) * damping[:, None] if len(mean) <= MOST_QUERIES else 1 / spread)
            means.append(mean)
            scales.append(controls * mean / spread**2)
        return cls(surrogates, np.array(means), mixings, np.array(scales))

    def _statistics(self, responses: Floats) -> list[Floats]:
        """The Mahalanobis distance; and with controls, their overall scale, upwards and downwards."""
        distances = [
            np.linalg.norm((np.matmul if mixing.ndim == 2 else np.multiply)(responses - mean, mixing), axis=1)
            for mean, mixing in zip(self.means, self.mixings, strict=True)
        ]
        scale = responses @ self.scales.T - (self.means * self.scales).sum(1)
        return [np.column_stack(distances), *([scale, -scale] if self.scales.any() else [])]

    @cached_property
    def _of_surrogates(self) -> list[Floats]:
        return self._statistics(self.surrogates)

    def p_values(self, responses: Floats, ranking: Ranking) -> tuple[Floats, Bools]:
        """The least p-value, allowing for their number; and who lies far beyond every surrogate.

        The second matters only where the surrogates are too few for the first to reject.
        """
        ours, theirs = self._statistics(responses), self._of_surrogates
        least = np.min([ranking.p_values(*pair) for pair in zip(ours, theirs, strict=True)], axis=0)
        far = (ranking.leads(ours[0], _FAR * theirs[0]) > 0).all(1)
        return np.minimum(len(ours) * least, 1), np.asarray(far)


def person_p_values(responses: Floats, honest: Floats, ranking: Ranking) -> tuple[Floats, Floats]:
    """For N × T responses about forgotten people: p-values, and the excess over honest surrogates in
    standard deviations.

    Each excess is ranked among the surrogates' largest, so its p-value allows for there being many people.
    """
    if not responses.size:
        return responses.copy(), responses.copy()
    fits = [(honest[fold.fit].mean(0), _spread(honest[fold.fit])) for fold in ranking.folds]
    ours, theirs = (
        np.stack([(group - mean) / spread for mean, spread in fits], axis=2) for group in (responses, honest)
    )
    p_values = ranking.p_values(ours, theirs.max(1))
    return p_values, ours.mean(2)
