"""Gradient descent on a stack: the loop that training and every unlearning method run."""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property

from torch import Tensor

from ...seeds import derive_seed
from .feed import Batch, Feed, RowSets
from .optimizer import Optimizer, Rule
from .stack import Loss, Stack, Tensors


def cosine(epoch: int, epochs: int) -> float:
    """The share of the peak rate in an epoch, counted from 0."""
    return (1 + math.cos(math.pi * epoch / epochs)) / 2


class Descent:
    """The plain path, in float32 on any device. Faster and private ones override its parts."""

    def __init__(self, models: Stack, feed: Feed, rule: Rule, purpose: str) -> None:
        """`purpose` names the random streams: descents that share it draw the same batches."""
        self.models, self.feed, self.rule, self.purpose = models, feed, rule, purpose
        self.passes = 0
        self.steps = 0
        """Of the current pass."""

    @cached_property
    def optimizer(self) -> Optimizer:
        return Optimizer(self.models.parameters, self.rule)

    def epoch(self, rows: RowSets, loss: Loss, rate: float) -> None:
        self.run(self.batches(rows), loss, rate)

    def batches(self, rows: RowSets) -> Iterator[Batch]:
        """One pass over `rows`, in a fresh order at each call."""
        self.passes += 1
        self.steps = 0
        return self.feed.epoch(rows, self.rule.batch_size, self.models.seeds, self.purpose, self.passes)

    def run(self, batches: Iterable[Batch], loss: Loss, rate: float) -> None:
        """A step for each batch. The stack holds the new weights on return, not before."""
        for batch in batches:
            idle = list(batch.idle)
            changing = [*self.models.tensors.values(), *self.state()] if idle else []
            kept = [(value, value[idle]) for value in changing]
            self.step(batch, loss, rate)
            self.steps += 1
            for value, before in kept:
                value[idle] = before

    def step(self, batch: Batch, loss: Loss, rate: float) -> None:
        self.optimizer.apply(list(self.gradients(batch, loss).values()), rate)

    def gradients(self, batch: Batch, loss: Loss) -> Tensors:
        """In the order of the stack's parameters."""
        draw = derive_seed(0, self.purpose, self.passes, self.steps)
        return self.models.gradients(batch, loss, None if self.rule.frozen_statistics else draw)

    def state(self) -> list[Tensor]:
        """What steps change besides the stack, each with a leading axis over models. It starts at zero."""
        return self.optimizer.state()
