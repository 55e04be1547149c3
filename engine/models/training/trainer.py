"""Training a group of models."""

from collections.abc import Iterator

import numpy as np
import torch

from ...errors import UserError
from ...progress import SILENT, Progress
from ...study.training import TrainSettings
from .descent import Rule, cosine
from .devices import in_parts
from .factory import make_descent, make_feed, make_stack
from .feed import Feed, RowSets
from .responses import respond
from .setup import Group, Setup, Trained
from .stack import Stack, label_loss

DIVERGED_LOSS = 1_000
"""Guessing among 10,000 classes has a loss of 9."""
DIVERGENCE_SAMPLE = 32


def train_group(setup: Setup, group: Group, progress: Progress = SILENT) -> Trained:
    """Train each model from its own seed on its own rows. `progress` advances by one for each."""
    feed = make_feed(setup)

    def train(part: slice) -> Trained:
        models = make_stack(setup, group.part(part))
        for epochs in fit(setup, models, feed, RowSets.of(group.rows[part], feed.device)):
            progress.advance(len(models) * epochs / setup.train.epochs)
        return Trained(models.weights(), tuple(models.warnings))

    parts = in_parts(len(group), train)
    if len(parts) == 1:
        return parts[0]
    weights = {name: np.concatenate([part.weights[name] for part in parts]) for name in parts[0].weights}
    return Trained(weights, tuple(dict.fromkeys(text for part in parts for text in part.warnings)))


def training_rule(train: TrainSettings) -> Rule:
    return Rule(
        train.epochs,
        train.batch_size,
        train.optimizer,
        train.momentum,
        train.weight_decay,
        private=train.private,
        precision=train.precision,
    )


def epoch_rate(train: TrainSettings, epoch: int) -> float:
    if epoch < train.warmup_epochs:
        return train.learning_rate * (epoch + 1) / (train.warmup_epochs + 1)
    if train.schedule == "constant":
        return train.learning_rate
    return train.learning_rate * cosine(epoch - train.warmup_epochs, train.epochs - train.warmup_epochs)


def fit(setup: Setup, models: Stack, feed: Feed, rows: RowSets) -> Iterator[int]:
    """Train `models` in place as [train] says. Yields the epochs done, or spared, since it last did."""
    train = setup.train
    descent = make_descent(models, feed, training_rule(train), "train")
    stopping = _Stopping(setup, models, feed) if train.target_accuracy else None
    for epoch in range(train.epochs):
        descent.epoch(rows, label_loss, epoch_rate(train, epoch))
        if stopping and stopping.all_arrived():
            yield train.epochs - epoch
            break
        yield 1
    if stopping:
        stopping.finish()
    if sign := _divergence(models, feed, rows):
        raise UserError(
            f"Training diverged: {sign}. Lower train.learning_rate from {train.learning_rate:g}, and check "
            "that the features are scaled."
        )


def _divergence(models: Stack, feed: Feed, rows: RowSets) -> str | None:
    """Weights can grow by many powers of ten and stay finite."""
    if not all(value.isfinite().all() for value in models.parameters.values()):
        return "some weights are not finite"
    responses, _ = respond(models, feed, rows.table[:, :DIVERGENCE_SAMPLE])
    loss = feed.task.loss(responses.astype(np.float64)).mean(axis=1).max()
    return None if loss < DIVERGED_LOSS else f"a model's loss on its own training samples is {loss:.2g}"


class _Stopping:
    """Keeps each model as it was when it first reached the target, while its companions go on."""

    def __init__(self, setup: Setup, models: Stack, feed: Feed) -> None:
        if not len(setup.split.tuning):
            raise UserError(
                "train.target_accuracy is judged on samples that are neither trained on nor queried, and "
                "there are none. Set data.tuning to a count, such as 1000."
            )
        self.models, self.feed, self.target = models, feed, setup.train.target_accuracy or 0.0
        self.rows = torch.tensor(setup.split.tuning, device=feed.device)
        self.kept = models.copy()
        self.waiting = np.ones(len(models), np.bool_)

    def all_arrived(self) -> bool:
        waiting = np.flatnonzero(self.waiting).tolist()
        for name, value in self.models.tensors.items():
            self.kept.tensors[name][waiting] = value[waiting]
        self.waiting &= (
            respond(self.models, self.feed, self.rows)[1].mean(axis=1, dtype=np.float64) < self.target
        )
        return not self.waiting.any()

    def finish(self) -> None:
        self.models.load(self.kept.tensors)
        if self.waiting.any():
            self.models.warnings.append(
                f"Some models did not reach train.target_accuracy = {self.target:g}, and were trained for "
                "all of train.epochs."
            )
