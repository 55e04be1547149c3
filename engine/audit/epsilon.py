"""A lower bound on ε that survives a chosen threshold and trials that share models.

Under (ε, δ)-DP any test has TPR ≤ e^ε·FPR + δ, and TNR ≤ e^ε·FNR + δ. We bet against that, one model at a
time (Waudby-Smith and Ramdas, arXiv:2010.09686), with rules fitted on earlier models only. If ε holds, no
bettor's wealth is expected to grow, nor is the mean wealth of bettors on all thresholds, so it reaches 20 at
most 5% of the time. That needs no assumption about the trials within a model. The price: a bound from M
models stays below about ln(M/5).
"""

import numpy as np
from scipy.optimize import brentq
from scipy.special import logsumexp

from ..arrays import Floats
from .auditors.lira import Game, play
from .blocks import Fold

DELTA = 1e-5
LEVEL = 0.05
THRESHOLDS = np.array([0, 0.5, 1, 1.5, 2, 3, 5])
"""On the log-likelihood ratio, for guessing "in"; their negatives are for guessing "out"."""
STAKES = np.array([0.1, 0.3, 0.7, 0.97])
_LARGEST = 20.0


def epsilon_low(game: Game, folds: list[Fold], block: int) -> float:
    """At 95% confidence and δ = `DELTA`; 0 where nothing is shown."""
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
        return _log_wealth((right - np.exp(epsilon) * wrong - DELTA) / (np.exp(epsilon) + DELTA)) + np.log(
            LEVEL
        )

    return float(brentq(evidence, 0, _LARGEST, xtol=1e-4)) if evidence(0) > 0 else 0.0


def _log_wealth(payoffs: Floats) -> float:
    """`payoffs` are models × tests, and at least −1."""
    each = np.log1p(STAKES[:, None, None] * payoffs).sum(1)
    return float(logsumexp(each) - np.log(each.size))
