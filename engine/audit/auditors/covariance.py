"""The covariance auditor: the paper's rule, on responses that were first decorrelated."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from ...arrays import Floats, Ints
from ..blocks import Fold
from ..rule import Rule, fit_rule
from .diagonal import Diagonal

MOST_QUERIES = 1_000
"""Beyond this many, no covariance is estimated."""
_LEAST_SHRINKAGE = 0.01
"""It keeps the covariance invertible where queries repeat one another."""


class Covariance(Diagonal):
    name = "covariance"

    def applies(self) -> bool:
        return self.name in compliance_rules(self.queries.shared.shape[1])

    def shared(self, fold: Fold) -> tuple[Floats, Ints]:
        orders = self.queries.shared_for(fold.fit)
        # From one model's responses, so that a constant query stays exactly constant and gets no weight.
        sets = (
            self.responses[:, order].astype(np.float64) - self.responses[fold.fit[0], order]
            for order in orders
        )
        whitened = np.hstack([each @ whitener([each[fold.fit]]) for each in sets], dtype=np.float32)
        return whitened, np.arange(orders.size).reshape(orders.shape)


def whitener(groups: Sequence[Floats]) -> Floats:
    """T × T, from groups of models × T that share a covariance, with Ledoit and Wolf's shrinkage.

    It is triangular, so the first t whitened responses depend on the first t responses alone.
    """
    residuals = np.vstack([group - group.mean(0, dtype=np.float64) for group in groups])
    spread = residuals.std(0)
    spread[spread == 0] = 1
    residuals /= spread
    correlation = residuals.T @ residuals / len(residuals)
    correlation *= 1 - max(shrinkage(residuals, correlation), _LEAST_SHRINKAGE)
    np.fill_diagonal(correlation, 1)
    return np.asarray(solve_triangular(cholesky(correlation), np.eye(len(spread))) / spread[:, None])


def shrinkage(residuals: Floats, covariance: Floats) -> float:
    """Ledoit and Wolf's (2004). Importing scikit-learn's would add a second to every reading command."""
    squares = np.square(covariance).sum()
    distance = squares - np.trace(covariance) ** 2 / len(covariance)
    noise = (np.square(np.square(residuals).sum(1)).mean() - squares) / len(residuals)
    return float(min(noise / distance, 1)) if distance > 0 else 0.0


def fit_whitened_rule(first: Floats, second: Floats) -> Rule:
    """`fit_rule` on decorrelated responses."""
    origin, mixing = first[0].astype(np.float64), whitener([first, second])
    rule = fit_rule((first - origin) @ mixing, (second - origin) @ mixing)
    return rule._replace(origin=origin, mixing=mixing)


def compliance_rules(budget: int) -> dict[str, Callable[[Floats, Floats], Rule]]:
    """The ways to tell honest from dishonest models by so many queries, by their auditors' names."""
    return {"diagonal": fit_rule} | ({"covariance": fit_whitened_rule} if 1 < budget <= MOST_QUERIES else {})
