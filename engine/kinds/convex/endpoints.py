"""The endpoint quadruple of every target, and what queries see of it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...arrays import Bools, Floats, Ints
from ...progress import SILENT, Progress
from ...theory.influence import whitener
from ...theory.vectors import displacement
from .objective import Objective
from .refits import LeftOut
from .removal import Removal
from .samples import Samples

ROUNDING = 1e-12
"""A vector this short is rounding error in the posteriors."""

_GROUP = 512


@dataclass(frozen=True)
class Fits:
    """Before any unlearning: θ, and the S models that each lack one target."""

    objective: Objective
    targets: Ints
    """Rows of the training set."""
    trained: Floats
    absent: Floats

    def of(self, which: Ints | Bools) -> "Fits":
        return replace(self, targets=self.targets[which], absent=self.absent[which])


@dataclass(frozen=True)
class Endpoints:
    samples: Samples
    """D."""
    forget: Bools
    targets: Ints
    trained: Floats
    """θ, K × D."""
    honest: Floats
    """θ^h, which is also θ^mem."""
    absent: Floats
    """θ^non, S × K × D: fitted without the target, then honestly unlearned."""
    whitener: Floats
    """H^(−1/2) at θ."""

    def of(self, which: Ints) -> "Endpoints":
        return replace(self, targets=self.targets[which], absent=self.absent[which])

    def dishonest(self, eta: float) -> Floats:
        """Eq. 36, written so that η = 1 is the honest endpoint to the last bit."""
        return self.honest - (1 - eta) * (self.honest - self.trained)

    def compliance(self, queries: Samples, eta: float) -> Floats:
        """Eq. 8: c_Q; T."""
        return _real(displacement(queries.respond(self.honest), queries.respond(self.dishonest(eta))))

    def curiosity(self, queries: Samples) -> Floats:
        """Eq. 8: p_Q; S × T."""
        parts = np.array_split(self.absent, 1 + len(self.absent) // 64)
        return displacement(queries.respond(self.honest), np.concatenate([queries.respond(p) for p in parts]))

    @cached_property
    def target_gradients(self) -> Floats:
        """Eq. 39: ḡ; S × P."""
        return self.samples[self.targets].gradients(self.trained) @ self.whitener

    @cached_property
    def forget_gradient(self) -> Floats:
        """Eq. 39: Ḡ; P."""
        return _real(self.samples[self.forget].total_gradient(self.trained).ravel()) @ self.whitener

    def whitened_jacobian(self, queries: Samples) -> Floats:
        """The rows h_x of Eq. 42; T × P."""
        return _real(queries.jacobian(self.trained)) @ self.whitener


def fit(objective: Objective, targets: Ints, progress: Progress = SILENT) -> Fits:
    """Fit on all of D, then exactly without each target. Progress advances by one a target."""
    trained, absent = objective.minimise(), []
    for group in _groups(len(targets)):
        absent.append(LeftOut(objective, targets[group]).minimise(trained))
        progress.advance(len(absent[-1]))
    return Fits(objective, targets, trained, np.concatenate(absent))


def unlearn(fits: Fits, forget: Bools, removal: Removal, progress: Progress = SILENT) -> Endpoints:
    """Unlearn `forget`, which holds no target, from every fit. Progress advances by one a target."""
    objective, absent = fits.objective, []
    for group in _groups(len(fits.targets)):
        absent.append(removal(LeftOut(objective, fits.targets[group]), fits.absent[group], forget))
        progress.advance(len(absent[-1]))
    honest, root = removal(objective, fits.trained, forget), whiten(objective, fits.trained)
    return Endpoints(
        objective.samples, forget, fits.targets, fits.trained, honest, np.concatenate(absent), root
    )


def whiten(objective: Objective, weights: Floats) -> Floats:
    """H^(−1/2), for the mean Hessian of Eq. 33."""
    return whitener(objective.hessian(weights) / len(objective.samples))


def _real(values: Floats) -> Floats:
    """Zeros in place of rounding error, which a ratio such as γ_Q would blow up into a figure."""
    return values if np.linalg.norm(values) > ROUNDING else np.zeros_like(values)


def _groups(count: int) -> list[slice]:
    return [slice(start, start + _GROUP) for start in range(0, count, _GROUP)]
