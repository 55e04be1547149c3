"""An attack's advantage, ROC, TPR at low FPR and bound on ε. Every interval counts models, never trials."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import betaincinv, logsumexp, stdtrit

from ..arrays import Floats
from ..levels import LEVEL
from .auditors.lira import Game, Trials, play
from .blocks import Fold
from .intervals import Interval

CROSS_FITTING = np.sqrt(2)
"""Each model is both fitted on and scored, which up to doubles the variance that the models' spread shows."""
FEWEST_FALSE_POSITIVES = 10
FEWEST_MODELS = 5
"""That the false positives at an FPR must come from: one odd model can supply them all."""
RESAMPLES = 200
_GRID = np.geomspace(1, 1e-5, 121)
_DRAWN = np.geomspace(1e-4, 1, 33)
DELTA = 1e-5
THRESHOLDS = np.array([0, 0.5, 1, 1.5, 2, 3, 5])
"""On the log-likelihood ratio, for guessing "in"; their negatives are for guessing "out"."""
STAKES = np.array([0.1, 0.3, 0.7, 0.97])
_LARGEST = 20.0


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


def epsilon_low(game: Game, folds: list[Fold], block: int) -> float:
    """A 95% lower bound on ε at δ = `DELTA` that survives a chosen threshold; 0 where nothing is shown.

    Under (ε, δ)-DP any test has TPR ≤ e^ε·FPR + δ, and TNR ≤ e^ε·FNR + δ. We bet against that, one model at a
    time (Waudby-Smith and Ramdas, arXiv:2010.09686), with rules fitted on earlier models only. If ε holds, no
    bettor's wealth is expected to grow, nor is the mean wealth of bettors on all thresholds, so it reaches 20
    at most 5% of the time. That needs no assumption about the trials within a model. The price: a bound from
    M models stays below about ln(M/5).
    """
    earlier = [Fold(fold.fit[fold.fit < fold.test[0]], fold.test) for fold in folds[1:]]
    trials = play(game, earlier)
    positives, negatives = (total[:, None] for total in trials.totals())
    if not positives.any():
        return np.nan
    true, false = trials.above(THRESHOLDS)
    found, alarmed = trials.above(-THRESHOLDS[::-1])
    most = max(positives.max(), negatives.max())
    right, wrong = np.hstack([true, negatives - alarmed]) / most, np.hstack([false, positives - found]) / most
    if block == 2:
        # Models trained on complementary halves mirror each other, so a pair is one bet.
        right, wrong = ((rates[::2] + rates[1::2]) / 2 for rates in (right, wrong))

    def evidence(epsilon: float) -> float:
        """The log of the bettors' mean wealth, times the level. No payoff is below −1."""
        payoffs = (right - np.exp(epsilon) * wrong - DELTA) / (np.exp(epsilon) + DELTA)
        each = np.log1p(STAKES[:, None, None] * payoffs).sum(1)
        return float(logsumexp(each) - np.log(each.size) + np.log(LEVEL))

    return float(brentq(evidence, 0, _LARGEST, xtol=1e-4)) if evidence(0) > 0 else 0.0
