"""Train the full model and its twins, unlearn each, and see every endpoint from the trained model."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...arrays import Floats, Ints
from ...models.training.devices import group_size
from ...models.training.setup import Setup
from ...models.unlearning.endpoints import measure_trained
from ...models.unlearning.outcome import Outcome, Strength
from ...models.unlearning.strength import choose_strength
from ...progress import Progress
from ...study.twins import TwinsStudy
from .behaviour import Behaviour, Reach, reach
from .training import NOBODY, train_twins, twins_of, unlearn_twins


@dataclass(frozen=True)
class Owner:
    """The full model under one method. Both mappings are by η, from 0 to 1 and beyond."""

    strength: Strength
    honest: Floats
    """θ^h, flat."""
    endpoints: dict[float, Reach]
    outcomes: dict[float, Outcome]


@dataclass(frozen=True)
class Twin:
    """θ^non under one method."""

    endpoint: Reach
    own_shift: float
    """‖p‖ when the only query is the target itself."""


class Experiment:
    def __init__(self, setup: Setup, study: TwinsStudy, queries: Ints) -> None:
        """Trains the full model, which is the reference θ₀."""
        self._setup, self._study, self._queries = setup, study, queries
        self._behaviour = Behaviour(setup, queries)
        self._full = train_twins(setup, np.array([NOBODY]))
        self._reference = self._behaviour.flatten(self._full)[0]

    def owner(self, method: str) -> Owner:
        setup, settings, alone = self._setup, self._study.unlearn, twins_of(self._setup, 1)
        strength = choose_strength(setup, settings, method, self._full, alone)
        weights = unlearn_twins(setup, settings, method, strength.rate, np.array([NOBODY]), self._full)
        flat = {eta: self._behaviour.flatten(weights[eta])[0] for eta in sorted(weights)}
        outcomes = {eta: measure_trained(setup, alone, weights[eta], self._queries) for eta in flat}
        return Owner(strength, flat[1.0], {eta: self._reach(each) for eta, each in flat.items()}, outcomes)

    def twins(self, targets: Ints, owners: Mapping[str, Owner], progress: Progress) -> dict[str, list[Twin]]:
        """By method, a twin for each target. Progress counts each one's training and unlearnings."""
        setup, honest = self._setup, self._study.unlearn.model_copy(update={"etas": (1.0,)})
        found: dict[str, list[Twin]] = {method: [] for method in owners}
        for group in np.array_split(targets, -(-len(targets) // group_size(setup))):
            trained, own = train_twins(setup, group, progress), Behaviour(setup, group)
            for method, owner in owners.items():
                unlearned = unlearn_twins(setup, honest, method, owner.strength.rate, group, trained)[1.0]
                member = own.respond(owner.honest)
                for index, weights in enumerate(own.flatten(unlearned)):
                    found[method].append(
                        Twin(self._reach(weights), abs(member - own.respond(weights))[index])
                    )
                    progress.advance()
        return found

    def _reach(self, weights: Floats) -> Reach:
        return reach(self._behaviour, self._reference, weights, self._study.twins.segments)
