"""Exact leave-one-out fits for many targets at once.

Each target's objective differs from the full one by a single sample, so one inverted Hessian,
corrected for that sample by Woodbury's identity, preconditions them all. An iteration is then two
matrix products for a whole batch, and no target's own Hessian is ever formed.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ...arrays import Bools, Floats, Ints
from .objective import TOLERANCE, Objective

# Logits in one batch: few enough that its arrays stay in the processor's cache.
_BATCH_LOGITS = 2**16
_LEAST_BATCH = 8
_MOST_STEPS = 60

Preconditioner = Callable[[Floats, Ints], Floats]


@dataclass(frozen=True)
class LeftOut:
    """S objectives: `whole`, each without one of its `rows`. It answers as `Objective` does, S × K × D."""

    whole: Objective
    rows: Ints

    def without(self, rows: Bools) -> "LeftOut":
        """`rows` must hold no target."""
        return LeftOut(self.whole.without(rows), self.rows - np.cumsum(rows)[self.rows])

    def one(self, index: int) -> Objective:
        return self.whole.without(np.arange(len(self.whole.samples)) == self.rows[index])

    def gradient(self, weights: Floats) -> Floats:
        return np.concatenate([self._gradient(weights[batch], batch) for batch in self._batches()])

    def minimise(self, start: Floats) -> Floats:
        """Every minimiser, from `start` (K × D or S × K × D), which should lie near them."""
        weights = np.array(np.broadcast_to(start, (len(self.rows), *self.whole.shape)))
        for batch, precondition in self._preconditioned(weights):
            for index in self._descend(weights, batch, precondition):
                weights[index] = self.one(index).minimise(weights[index])
        return weights

    def solve(self, weights: Floats, vectors: Floats) -> Floats:
        """Each objective's Hessian at its own weights, inverted, times its vector."""
        solutions = np.zeros_like(vectors)
        for batch, precondition in self._preconditioned(weights):
            for index in self._conjugate_gradients(weights, vectors, solutions, batch, precondition):
                solutions[index] = self.one(index).solve(weights[index], vectors[index])
        return solutions

    @property
    def _ridge(self) -> float:
        return (len(self.whole.samples) - 1) * self.whole.l2

    def _batches(self) -> Iterator[Ints]:
        size = max(_LEAST_BATCH, _BATCH_LOGITS // self.whole.samples.onehot.size)
        for start in range(0, len(self.rows), size):
            yield np.arange(start, min(start + size, len(self.rows)))

    def _sum_over_others(self, slopes: Floats, batch: Ints) -> Floats:
        slopes[np.arange(len(batch)), :, self.rows[batch]] = 0
        return self.whole.samples.pull_back(slopes)

    def _gradient(self, weights: Floats, batch: Ints) -> Floats:
        slopes = self.whole.samples.posteriors(weights)
        slopes -= self.whole.samples.onehot
        return self._sum_over_others(slopes, batch) + self._ridge * weights + self.whole.tilt

    def _preconditioned(self, weights: Floats) -> Iterator[tuple[Ints, Preconditioner]]:
        """Each batch, with the inverse Hessians of its objectives at the centre of `weights`."""
        centre, (classes, width) = weights.mean(axis=0), self.whole.shape
        identity = np.eye(classes)
        inverse = np.linalg.inv(self.whole.hessian(centre) - self.whole.l2 * np.eye(classes * width))
        for batch in self._batches():
            targets = self.whole.samples[self.rows[batch]]
            curvature = targets.loss.curve(targets.posteriors(centre).T[:, :, None], identity)
            blocks = (targets.features @ inverse.reshape(-1, width).T).reshape(-1, classes, width, classes)
            leverage = np.einsum("bd,bkdl->bkl", targets.features, blocks)
            reach = blocks.reshape(len(batch), -1, classes)
            correction = reach @ np.linalg.solve(identity - curvature @ leverage, curvature)
            yield batch, _woodbury(inverse, correction, targets.features)

    def _descend(self, weights: Floats, batch: Ints, precondition: Preconditioner) -> Ints:
        """Chord steps on `weights`, in place. Returns the targets that are left for Newton's method."""
        live, previous = np.arange(len(batch)), np.full(len(batch), np.inf)
        settled = np.zeros(len(batch), dtype=bool)
        for _ in range(_MOST_STEPS):
            current = weights[batch[live]]
            step = precondition(self._gradient(current, batch[live]), live)
            size = np.sqrt(_inner(step, step) / (1 + _inner(current, current)))
            shrinking = size < 0.7 * previous
            weights[batch[live[shrinking]]] -= step[shrinking]
            settled[live] = size < TOLERANCE
            going = shrinking & ~settled[live]
            live, previous = live[going], size[going]
            if not len(live):
                break
        return batch[~settled]

    def _conjugate_gradients(
        self, weights: Floats, vectors: Floats, solutions: Floats, batch: Ints, precondition: Preconditioner
    ) -> Ints:
        """Fills `solutions` for `batch`. Returns the targets that are left for a direct solve."""
        samples = self.whole.samples
        live, posteriors, residual = np.arange(len(batch)), samples.posteriors(weights[batch]), vectors[batch]
        direction = precondition(residual, live)
        energy = _inner(residual, direction)
        enough = TOLERANCE**2 * energy
        for _ in range(_MOST_STEPS):
            going = energy > enough[live]
            if not going.all():
                live, posteriors, residual = live[going], posteriors[going], residual[going]
                direction, energy = direction[going], energy[going]
            if not len(live):
                break
            slopes = samples.loss.curve(posteriors, samples.logits(direction))
            product = self._sum_over_others(slopes, batch[live]) + self._ridge * direction
            share = (energy / _inner(direction, product))[:, None, None]
            solutions[batch[live]] += share * direction
            residual = residual - share * product
            eased = precondition(residual, live)
            energy, before = _inner(residual, eased), energy
            direction = eased + (energy / before)[:, None, None] * direction
        return batch[live]


def _woodbury(inverse: Floats, correction: Floats, features: Floats) -> Preconditioner:
    def precondition(vectors: Floats, live: Ints) -> Floats:
        plain = (vectors.reshape(len(live), -1) @ inverse).reshape(vectors.shape)
        return plain + (correction[live] @ (plain @ features[live, :, None])).reshape(vectors.shape)

    return precondition


def _inner(first: Floats, second: Floats) -> Floats:
    return np.einsum("bkd,bkd->b", first, second)
