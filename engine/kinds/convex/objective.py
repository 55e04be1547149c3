"""Eq. 32 and its minimiser, by damped Newton.

Everything here is the sum over samples, n times the paper's mean: then (1/n)·H⁻¹ is one solve.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from ...arrays import Bools, Floats
from ...errors import UserError
from .samples import Samples

TOLERANCE = 1e-13
"""A fit has converged when its next step, relative to the weights, is shorter than this."""

_MOST_STEPS = 200
_ILL_CONDITIONED = (
    "The convex model cannot be fitted to full precision: the features are too large for model.l2 = {l2:g}. "
    "Scale the points to about unit size, or raise model.l2."
)


@dataclass(frozen=True)
class Objective:
    """Σ loss + n·(λ/2)‖w‖² + bᵀw."""

    samples: Samples
    l2: float
    tilt: Floats | float = 0.0
    """Guo et al.'s b, K × D."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.samples.classes, self.samples.features.shape[1]

    def without(self, rows: Bools) -> "Objective":
        return replace(self, samples=self.samples[~rows])

    def value(self, weights: Floats) -> float:
        loss = self.samples.loss.total(self.samples.logits(weights), self.samples.onehot)
        return loss + float(np.sum(weights * (len(self.samples) * self.l2 / 2 * weights + self.tilt)))

    def gradient(self, weights: Floats) -> Floats:
        return self.samples.total_gradient(weights) + len(self.samples) * self.l2 * weights + self.tilt

    def hessian(self, weights: Floats) -> Floats:
        """n times Eq. 33; P × P."""
        samples, (classes, width) = self.samples, self.shape
        posteriors = samples.posteriors(weights)
        blocks = np.empty((classes, width, classes, width))
        for row, unit in enumerate(np.eye(classes)):
            curvature = samples.loss.curve(posteriors, unit[:, None])
            for column in range(row + 1):
                block = (samples.features.T * curvature[column]) @ samples.features
                blocks[row, :, column] = blocks[column, :, row] = block
        return blocks.reshape(classes * width, -1) + len(samples) * self.l2 * np.eye(classes * width)

    def solve(self, weights: Floats, vector: Floats) -> Floats:
        """The Hessian at `weights`, inverted, times a K × D `vector`."""
        try:
            return cho_solve(cho_factor(self.hessian(weights)), vector.ravel()).reshape(self.shape)
        except (LinAlgError, ValueError) as error:
            raise UserError(_ILL_CONDITIONED.format(l2=self.l2)) from error

    def minimise(self, start: Floats | None = None) -> Floats:
        """The unique minimiser, from zero or from `start`."""
        weights = np.zeros(self.shape) if start is None else start
        value, previous = self.value(weights), np.inf
        for _ in range(_MOST_STEPS):
            gradient = self.gradient(weights)
            step = self.solve(weights, gradient)
            size = float(np.linalg.norm(step) / (1 + np.linalg.norm(weights)))
            # Newton's steps shrink quadratically, so a short one that has not halved is rounding error.
            if size < TOLERANCE or previous / 2 < size < 1e-9:
                return weights - step
            weights, value = self._backtrack(weights, value, step, float(np.sum(gradient * step)))
            previous = size
        raise UserError(_ILL_CONDITIONED.format(l2=self.l2))

    def _backtrack(
        self, weights: Floats, value: float, step: Floats, decrease: float
    ) -> tuple[Floats, float]:
        """Armijo's rule, allowing for the rounding in `value`."""
        for share in 0.5 ** np.arange(60):
            moved = weights - share * step
            reached = self.value(moved)
            if reached <= value - 1e-4 * share * decrease + 1e-13 * (len(self.samples) + abs(value)):
                break
        return moved, reached
