"""An attack's advantage, ROC and TPR at low FPR. Every interval counts models, never trials."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import betaincinv, stdtrit

from ..arrays import Floats
from .auditors.lira import Trials
from .intervals import Interval

CROSS_FITTING = np.sqrt(2)
"""Each model is both fitted on and scored, which up to doubles the variance that the models' spread shows."""
FEWEST_FALSE_POSITIVES = 10
FEWEST_MODELS = 5
"""That the false positives at an FPR must come from: one odd model can supply them all."""
RESAMPLES = 200
_GRID = np.geomspace(1, 1e-5, 121)
_DRAWN = np.geomspace(1e-4, 1, 33)


def attack_advantage(trials: Trials) -> Interval:
    """TPR − FPR of guessing "in" wherever that is likelier."""
    positives, negatives = trials.totals()
    if not positives.any():
        return Interval()
    true, false = (side[:, 0] for side in trials.above(np.zeros(1)))
    tpr, fpr = true.sum() / positives.sum(), false.sum() / negatives.sum()
    # Each model's share in a difference of two ratios, to first order.
    shares = (
        tpr - fpr + (true - tpr * positives) / positives.mean() - (false - fpr * negatives) / negatives.mean()
    )
    return Interval.of_mean(shares, CROSS_FITTING).within(-1, 1)


@dataclass(frozen=True)
class Roc:
    """One threshold for all samples, as papers report it."""

    tpr: Floats
    """(1 + resamples of the models) × thresholds, from strict to lax. The first row is the study's own."""
    fpr: Floats
    erring: Floats
    """For each threshold, the models that have a false positive."""
    positives: int
    negatives: int

    @classmethod
    def of(cls, trials: Trials, stream: np.random.Generator) -> "Roc":
        ranked = np.sort(trials.scores[trials.negative > 0])
        thresholds = np.unique(ranked[((1 - _GRID) * len(ranked)).astype(int)]) if len(ranked) else ranked
        models = len(trials.scores)
        draws = np.vstack(
            [np.ones(models), stream.multinomial(models, np.full(models, 1 / models), RESAMPLES)]
        )
        counts = [
            np.column_stack([np.zeros(models), above[:, ::-1], total])
            for above, total in zip(trials.above(thresholds), trials.totals(), strict=True)
        ]
        tpr, fpr = (draws @ count / np.maximum(draws @ count[:, -1:], 1e-12) for count in counts)
        return cls(tpr, fpr, (counts[1] > 0).sum(0), int(np.count_nonzero(trials.positive)), len(ranked))

    def resolves(self, level: float) -> bool:
        if level * self.negatives < FEWEST_FALSE_POSITIVES * (1 - 1e-9):
            return False
        return bool(self.erring[np.searchsorted(self.fpr[0], level - 1e-12)] >= FEWEST_MODELS)

    def tpr_at(self, level: float) -> Interval:
        """Resampling moves the threshold too, so the interval covers its choice."""
        if not self.resolves(level):
            return Interval()
        value, *others = (np.interp(level, fpr, tpr) for fpr, tpr in zip(self.fpr, self.tpr, strict=True))
        width = CROSS_FITTING * stdtrit(self.erring[-1] - 1, 0.975) * np.std(others)
        # With next to no hits there is next to no spread. Clopper and Pearson's limits still hold then.
        hits, misses = value * self.positives, (1 - value) * self.positives
        low = betaincinv(hits, misses + 1, 0.025) if hits > 0 else 0.0
        high = betaincinv(hits + 1, misses, 0.975) if misses > 0 else 1.0
        return Interval(value, min(low, value - width), max(high, value + width)).within(0, 1)

    def curve(self) -> pd.DataFrame:
        """As far down in FPR as the negatives resolve."""
        levels = np.array([level for level in _DRAWN if self.resolves(level)], np.float64)
        return pd.DataFrame({"fpr": levels, "tpr": np.interp(levels, self.fpr[0], self.tpr[0])})
