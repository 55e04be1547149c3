"""Labelled feature rows, and what a linear model does on them.

Weights are K × D, with any leading axes for several models at once.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...arrays import Bools, Floats, Ints
from .losses import Loss


@dataclass(frozen=True)
class Samples:
    """A training set, a forget set or a query sequence."""

    features: Floats
    """φ, N × D in float64."""
    labels: Ints
    classes: int
    loss: Loss

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: Ints | Bools | slice) -> "Samples":
        return replace(self, features=self.features[rows], labels=self.labels[rows])

    @cached_property
    def onehot(self) -> Floats:
        """K × N."""
        return (np.arange(self.classes)[:, None] == self.labels).astype(float)

    @cached_property
    def _columns(self) -> Floats:
        return np.ascontiguousarray(self.features.T)

    def logits(self, weights: Floats) -> Floats:
        """… × K × N, by one matrix product however many models there are."""
        flat = weights.reshape(-1, weights.shape[-1]) @ self._columns
        return flat.reshape(*weights.shape[:-1], len(self))

    def pull_back(self, slopes: Floats) -> Floats:
        """From derivatives in the logits (… × K × N) to derivatives in the weights, summed over rows."""
        flat = slopes.reshape(int(np.prod(slopes.shape[:-1])), len(self)) @ self.features
        return flat.reshape(*slopes.shape[:-1], self.features.shape[1])

    def posteriors(self, weights: Floats) -> Floats:
        return self.loss.posteriors(self.logits(weights))

    def respond(self, weights: Floats) -> Floats:
        """Eq. 7: F_Q, each row's true-class posterior; … × N."""
        return self.posteriors(weights)[..., self.labels, np.arange(len(self))]

    def accuracy(self, weights: Floats) -> float:
        """NaN where there are no rows."""
        right = self.logits(weights).argmax(axis=0) == self.labels
        return float(right.mean()) if len(self) else np.nan

    def total_gradient(self, weights: Floats) -> Floats:
        """Eq. 34: the loss's gradient, summed over rows."""
        return self.pull_back(self.posteriors(weights) - self.onehot)

    def gradients(self, weights: Floats) -> Floats:
        """Eq. 34: each row's gradient for one model; N × P, where P = K·D."""
        return self._by_row(self.posteriors(weights) - self.onehot)

    def jacobian(self, weights: Floats) -> Floats:
        """Eq. 27: J_Q for one model; N × P."""
        return self._by_row(self.loss.curve(self.posteriors(weights), self.onehot))

    def lipschitz(self) -> float:
        """An L_Q that holds for all weights (Eq. 64).

        Row t of J_Q moves by at most bend·‖φ_t‖·‖ΔW·φ_t‖, and the Frobenius norm bounds the operator's.
        """
        scaled = self.features * np.linalg.norm(self.features, axis=1, keepdims=True)
        return self.loss.bend * float(np.linalg.norm(scaled, 2))

    def _by_row(self, slopes: Floats) -> Floats:
        rows = slopes.T[:, :, None] * self.features[:, None, :]
        return rows.reshape(len(self), self.classes * self.features.shape[1])
