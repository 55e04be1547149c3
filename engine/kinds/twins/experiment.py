"""Train the full model and its twins, unlearn each, and see every endpoint from the trained model.

Twins share one seed and one batch order, and each is blind to its own target.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from ...arrays import Floats, Ints
from ...audit.health import check_models
from ...models.training.devices import group_size
from ...models.training.factory import make_stack
from ...models.training.feed import Batch, Feed, RowSets
from ...models.training.setup import Group, Setup, Weights
from ...models.training.trainer import fit
from ...models.unlearning.endpoints import measure_trained, visit_endpoints
from ...models.unlearning.method import Context
from ...models.unlearning.methods import find_method
from ...models.unlearning.outcome import Outcome, Strength
from ...models.unlearning.strength import choose_strength
from ...progress import SILENT, Progress
from ...study.twins import TwinsStudy
from ...study.unlearning import UnlearnSettings
from ...tasks.base import Health
from .behaviour import Behaviour, Reach, reach

NOBODY = -1
"""The target of the model that trains on everything."""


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

    def health(self) -> Health:
        setup, rows = self._setup, self._setup.split.validation
        outcome = measure_trained(setup, twins_of(setup, 1), self._full, rows)
        accuracy = float(outcome.validation_utility[0]), setup.dataset.labels[rows]
        return check_models(
            outcome.responses, setup.dataset.labels[rows], accuracy, setup.dataset.inputs_alike()
        )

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


class BlindFeed(Feed):
    """Gives each model's target no weight. Dropping the row instead would shift every later batch."""

    def __init__(self, setup: Setup, targets: Ints) -> None:
        super().__init__(setup, torch.device(setup.device))
        self.targets = torch.tensor(targets, device=self.device)[:, None]

    def batch(self, *arguments: Any, **options: Any) -> Batch:
        return self._blinded(super().batch(*arguments, **options))

    def epoch(self, *arguments: Any, **options: Any) -> Iterator[Batch]:
        return map(self._blinded, super().epoch(*arguments, **options))

    def _blinded(self, batch: Batch) -> Batch:
        return replace(batch, weights=batch.weights * (batch.rows != self.targets))


def twins_of(setup: Setup, count: int) -> Group:
    """Models of one index share their initial weights and their batch order."""
    return Group([0] * count, [np.concatenate([setup.split.retained, setup.split.forget])] * count, "twin")


def train_twins(setup: Setup, targets: Ints, progress: Progress = SILENT) -> Weights:
    """A model for each target, a row of the data set. Progress advances by one for each."""
    group, feed = twins_of(setup, len(targets)), BlindFeed(setup, targets)
    models = make_stack(setup, group)
    for epochs in fit(setup, models, feed, RowSets.of(group.rows, feed.device)):
        progress.advance(len(targets) * epochs / setup.train.epochs)
    return models.weights()


def unlearn_twins(
    setup: Setup, settings: UnlearnSettings, method: str, rate: float | None, targets: Ints, trained: Weights
) -> dict[float, Weights]:
    """The twins' weights at η = 0, 1 and each of the settings'."""
    context = Context.of(setup, settings, twins_of(setup, len(targets)), trained, rate)
    context = replace(context, feed=BlindFeed(setup, targets))
    return {0.0: trained} | {
        eta: context.models.weights() for eta in visit_endpoints(context, find_method(method))
    }
