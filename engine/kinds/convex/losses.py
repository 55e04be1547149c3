"""The two convex losses, as functions of logits. Classes run along the last axis but one."""

from typing import Protocol

import numpy as np
from scipy.special import expit, logsumexp

from ...arrays import Floats


class Loss(Protocol):
    """A loss whose gradient in the logits is `posteriors − onehot`."""

    bend: float
    """A bound on the spectral norm of any one posterior's second derivative in the logits."""

    def total(self, logits: Floats, onehot: Floats) -> float: ...

    def posteriors(self, logits: Floats) -> Floats:
        """Overwrites `logits`."""

    def curve(self, posteriors: Floats, directions: Floats) -> Floats:
        """The loss's Hessian, which is also the posteriors' Jacobian, times `directions`."""


class Softmax:
    # The maximum of p(1 − p)(3p − 1), rounded up; docs/reference/theory.md has the derivation.
    bend = 0.235

    def total(self, logits: Floats, onehot: Floats) -> float:
        return float(np.sum(logsumexp(logits, axis=-2) - np.sum(logits * onehot, axis=-2)))

    def posteriors(self, logits: Floats) -> Floats:
        logits -= logits.max(axis=-2, keepdims=True)
        np.exp(logits, out=logits)
        logits *= 1 / logits.sum(axis=-2, keepdims=True)
        return logits

    def curve(self, posteriors: Floats, directions: Floats) -> Floats:
        weighted = posteriors * directions
        weighted -= posteriors * weighted.sum(axis=-2, keepdims=True)
        return weighted


class OneVsRest:
    bend = 1 / (6 * 3**0.5)

    def total(self, logits: Floats, onehot: Floats) -> float:
        return float(np.sum(np.logaddexp(0, logits * (1 - 2 * onehot))))

    def posteriors(self, logits: Floats) -> Floats:
        return expit(logits, out=logits)

    def curve(self, posteriors: Floats, directions: Floats) -> Floats:
        return posteriors * (1 - posteriors) * directions


LOSSES: dict[str, Loss] = {"softmax": Softmax(), "one_vs_rest": OneVsRest()}
