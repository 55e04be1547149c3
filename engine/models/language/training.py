"""Gradient descent on a stack of adapters, for training and for unlearning."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...arrays import Ints
from ...errors import UserError
from ...seeds import generator
from ...study.training import TrainSettings
from ..training.trainer import epoch_rate
from .stack import Loss, Measure, Pairs, Stack


class Term(NamedTuple):
    """A batch for each adapter, and the loss on it."""

    batch: Pairs
    loss: Loss
    measure: Measure | None = None


class Descent:
    """One of torch's optimisers, to which each adapter is a parameter with its own state and step count."""

    def __init__(self, stack: Stack, optimizer: Callable[[list[Tensor]], torch.optim.Optimizer]) -> None:
        self.stack, self.parameters = stack, list(stack.adapters)
        self.optimizer = optimizer(self.parameters)

    def step(self, rate: float, *terms: Term) -> None:
        """Down the sum of `terms`. An adapter with no text in the first of them stays as it is."""
        gradients = torch.zeros_like(self.stack.adapters)
        for term in terms:
            gradients += self.stack.gradients(*term)
        for model in np.unique(terms[0].batch.models):
            self.parameters[model].grad = gradients[model]
        self.optimizer.param_groups[0]["lr"] = rate
        self.optimizer.step()
        self.optimizer.zero_grad()


def token_loss(stack: Stack, batch: Pairs, sign: float = 1.0) -> Term:
    """The usual loss of a language model: the mean over all the scored tokens of an adapter's batch."""
    tokens = np.bincount(batch.models, stack.tokens.counts[batch.rows])
    return Term(batch, lambda sums, pairs: -sign * sums / sums.new_tensor(tokens[pairs.models]))


def text_loss(batch: Pairs, loss: Loss) -> Term:
    """The mean of `loss` over the texts of an adapter's batch."""
    texts = np.bincount(batch.models)
    return Term(batch, lambda sums, pairs: loss(sums, pairs) / sums.new_tensor(texts[pairs.models]))


def batches(rows: Sequence[Ints], size: int, seeds: Sequence[int], *purpose: str | int) -> Iterator[Pairs]:
    """Each adapter's rows once, in an order that its seed and the purpose fix."""
    orders = [generator(seed, *purpose).permutation(own) for own, seed in zip(rows, seeds, strict=True)]
    split = [np.split(order, range(size, len(order), size)) for order in orders]
    return map(Pairs.of, zip_longest(*split, fillvalue=np.empty(0, np.int64)))


def fit(stack: Stack, train: TrainSettings, rows: Sequence[Ints], seeds: Sequence[int]) -> Iterator[None]:
    """Train `stack` in place as [train] says. Yields after each epoch."""
    descent = Descent(stack, partial(make_optimizer, train))
    for epoch in range(train.epochs):
        for batch in batches(rows, train.batch_size, seeds, "train", epoch):
            descent.step(epoch_rate(train, epoch), token_loss(stack, batch))
        if not stack.adapters.isfinite().all():
            raise UserError(
                f"Training diverged: some weights are not finite. Lower train.learning_rate from "
                f"{train.learning_rate:g}."
            )
        yield


def make_optimizer(train: TrainSettings, parameters: list[Tensor]) -> torch.optim.Optimizer:
    if train.optimizer == "sgd":
        return torch.optim.SGD(
            parameters, train.learning_rate, train.momentum, weight_decay=train.weight_decay
        )
    adam = torch.optim.Adam if train.optimizer == "adam" else torch.optim.AdamW
    return adam(
        parameters, train.learning_rate, (train.momentum, 0.999), weight_decay=train.weight_decay, fused=True
    )
