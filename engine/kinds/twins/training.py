"""Training and unlearning twins: one seed and one batch order, each blind to its own target."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from ...arrays import Ints
from ...models.training.factory import make_stack
from ...models.training.feed import Batch, Feed, RowSets
from ...models.training.setup import Group, Setup, Weights
from ...models.training.trainer import fit
from ...models.unlearning.endpoints import visit_endpoints
from ...models.unlearning.method import Context
from ...models.unlearning.methods import find_method
from ...progress import SILENT, Progress
from ...study.unlearning import UnlearnSettings

NOBODY = -1
"""The target of the model that trains on everything."""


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
