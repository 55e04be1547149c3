"""What the deployed model would score on each row if it had been trained on it, and if it had not.

The references describe each row. The deployed model's own scores on the controls then say what a description
means for that model, so it need not be like the references.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from ...arrays import Bools, Floats, Ints
from .design import Design

_NEIGHBOURS = 40
_FEWEST_OF_A_SIDE = 30
_TINY = 1e-12


@dataclass(frozen=True)
class Description:
    """Of each query, from the references' scores."""

    design: Design
    scores: Floats
    """References × queries."""
    sides: Ints
    """Queries whose scores rise and fall together, such as those of one class."""

    @cached_property
    def means(self) -> tuple[Floats, Floats]:
        """Without the row, and with it."""
        out, kept = (self.scores.mean(0, where=each) for each in (~self.design.inside, self.design.inside))
        return out, kept

    @cached_property
    def spill(self) -> Floats:
        """Half of what the erased rows together do to a control's score. It is 0 on those rows."""
        out, kept = self.means
        rest = self.scores - np.where(self.design.inside, kept, out)
        return np.asarray((rest * self._world).mean(0))

    @cached_property
    def noise(self) -> Floats:
        """References × queries, scaled so that a sum of squares is a variance."""
        out, kept = self.means
        rest = self.scores - np.where(self.design.inside, kept, out) - self._world * self.spill
        return np.asarray(rest / np.sqrt(len(rest) - 3 + self.design.erased))

    @cached_property
    def own_noise(self) -> Floats:
        """Less what a calibration on the controls takes out, such as a model's lean towards one class."""
        controls, scale = ~self.design.erased, np.exp(-self.traits[:, 2] / 2)[:, None]
        fitted = np.linalg.lstsq((self.coarse * scale)[controls], (self.noise.T * scale)[controls])[0]
        return np.asarray(self.noise - (self.coarse @ fitted).T)

    @cached_property
    def traits(self) -> Floats:
        """Queries × 3, standardised: how easy a row is, how well it is remembered, and how much it varies."""
        (out, kept), spread = self.means, np.linalg.norm(self.noise, axis=0)
        traits = np.column_stack([kept + out, kept - out, np.log(spread + 0.1 * spread.mean() + _TINY)])
        controls = traits[~self.design.erased]
        return np.asarray((traits - controls.mean(0)) / (controls.std(0) + _TINY))

    @cached_property
    def coarse(self) -> Floats:
        """Regressors that know a row's ease and its side, and next to nothing of the references' luck."""
        ease, counts = self.traits[:, 0], np.bincount(self.sides[self.design.unseen])
        common = np.flatnonzero(counts >= _FEWEST_OF_A_SIDE)
        return np.column_stack([np.ones(len(ease)), ease, ease**2, self.sides[:, None] == common])

    @cached_property
    def fine(self) -> Floats:
        ease, memory, spread = self.traits.T
        return np.column_stack([self.coarse, memory, ease * memory, spread])

    @property
    def _world(self) -> Floats:
        return np.where(self.design.inside[:, :1], 1.0, -1.0)


@dataclass(frozen=True)
class Expectation:
    """A regression over some of the controls, for every query."""

    mean: Floats
    variance: Floats
    """Smooth, for weights."""
    local: Floats
    """The variance among each query's most similar controls, for errors."""
    regressors: Floats
    leverage: Floats
    """Regressors × controls: what each control's own error does to the coefficients."""

    @classmethod
    def fit(cls, about: Description, regressors: Floats, target: Floats, among: Bools) -> Self:
        def regression(variance: Floats) -> tuple[Floats, Floats, Floats]:
            scale = variance[among] ** -0.5
            solver = np.linalg.pinv(regressors[among] * scale[:, None], 1e-8) * scale
            mean = regressors @ (solver @ target[among])
            own_share = np.einsum("ij,ji->i", regressors[among], solver)
            # As if each control had been left out.
            return mean, solver, (target - mean)[among] / (1 - own_share).clip(0.2)

        squares = regression(np.ones(len(target)))[2] ** 2
        shape = np.column_stack([about.coarse[:, :3], about.traits[:, 1:]])
        logs = shape @ np.linalg.lstsq(shape[among], np.log(squares + 0.05 * squares.mean() + _TINY))[0]
        variance = np.exp(logs.clip(logs[among].min(), logs[among].max()))
        variance *= np.mean(squares / variance[among]) + _TINY
        mean, solver, errors = regression(variance)
        place = about.traits * (1, 0.5, 0.7)
        near = KDTree(place[among]).query(place, min(_NEIGHBOURS, len(errors)))[1]
        local = (errors**2 / variance[among])[near].mean(1) * variance
        return cls(mean, variance, local + _TINY, regressors, solver * errors)

    def error_of(self, weights: Floats) -> Floats:
        """The variance that the regression itself adds to N weighted sums over the first queries."""
        return np.asarray(((weights @ self.regressors[: weights.shape[1]] @ self.leverage) ** 2).sum(1))
