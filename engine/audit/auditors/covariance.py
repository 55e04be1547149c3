"""The covariance auditor: the paper's rule, on responses that were first decorrelated."""

from collections.abc import Callable, Sequence

import numpy as np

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
    about = "allows for answers that move together"
    among_few = False

    def applies(self) -> bool:
        return self.name in compliance_rules(self.queries.shared.shape[1])

    def shared(self, fold: Fold) -> tuple[Floats, Ints]:
        orders = self.queries.shared_for(fold.fit)
        # From one model's responses, so that a constant query stays exactly constant and gets no weight.
        sets = (self.responses[:, orders].astype(np.float64) - self.responses[fold.fit[0], orders]).swapaxes(
            0, 1
        )
        whitened = np.hstack(list(sets @ whitener([sets[:, fold.fit]])), dtype=np.float32)
        return whitened, np.arange(orders.size).reshape(orders.shape)


def whitener(groups: Sequence[Floats]) -> Floats:
    """… × T × T, from groups of … × models × T that share a covariance, with Ledoit and Wolf's shrinkage.

    It is triangular, so the first t whitened responses depend on the first t responses alone.
    """
    residuals = np.concatenate([x - x.mean(-2, keepdims=True, dtype=np.float64) for x in groups], axis=-2)
    spread = residuals.std(-2, keepdims=True)
    spread[spread == 0] = 1
    if spread.shape[-1] < 2:
        return np.asarray(np.eye(spread.shape[-1]) / spread)
    residuals /= spread
    correlation = residuals.mT @ residuals / residuals.shape[-2]
    correlation *= 1 - np.maximum(shrinkage(residuals, correlation), _LEAST_SHRINKAGE)[..., None, None]
    np.einsum("...ii->...i", correlation)[:] = 1
    return np.asarray(np.linalg.inv(np.linalg.cholesky(correlation, upper=True)) / spread.mT)


def shrinkage(residuals: Floats, covariance: Floats) -> Floats:
    """Ledoit and Wolf's (2004). Scikit-learn's takes one matrix at a time, and a second to import."""
    squares = np.square(covariance).sum((-2, -1))
    distance = squares - np.linalg.trace(covariance) ** 2 / covariance.shape[-1]
    noise = (np.square(np.square(residuals).sum(-1)).mean(-1) - squares) / residuals.shape[-2]
    return np.asarray(np.minimum(noise / np.where(distance > 0, distance, np.inf), 1))


def fit_whitened_rule(first: Floats, second: Floats) -> Rule:
    """`fit_rule` on decorrelated responses."""
    origin, mixing = first[0].astype(np.float64), whitener([first, second])
    rule = fit_rule((first - origin) @ mixing, (second - origin) @ mixing)
    return rule._replace(origin=origin, mixing=mixing)


def compliance_rules(budget: int) -> dict[str, Callable[[Floats, Floats], Rule]]:
    """The ways to tell honest from dishonest models by so many queries, by their auditors' names."""
    return {"diagonal": fit_rule} | ({"covariance": fit_whitened_rule} if 1 < budget <= MOST_QUERIES else {})
