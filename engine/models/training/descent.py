"""Gradient descent on a stack: the loop that training and every method run. Models' numbers never mix."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor
from torch.optim.sgd import sgd

from ...seeds import derive_seed
from ...study.privacy import PrivateSettings
from ...study.training import OptimizerName, Precision
from .feed import Batch, Feed, RowSets
from .stack import Loss, Stack, Tensors

ADAM_BETA2 = 0.999
ADAM_EPSILON = 1e-8


@dataclass(frozen=True)
class Rule:
    """How to descend. The defaults are the unlearning recipes' (Huang et al., the paper's [26])."""

    epochs: int
    batch_size: int = 128
    optimizer: OptimizerName = "sgd"
    momentum: float = 0.9
    weight_decay: float = 5e-4
    clip: float | None = None
    """The largest norm of one model's gradient."""
    mask: Tensors | None = None
    """Booleans for every parameter. Where they are false it does not move, by decay or momentum either."""
    frozen_statistics: bool = False
    """Run the models in evaluation mode."""
    private: PrivateSettings | None = None
    precision: Precision = "float32"
    """Of a CPU's products. `auto`, where no study has settled it, is float32."""


class Optimizer:
    """An optimiser's state for stacked parameters, which `apply` changes as `torch.optim` would."""

    def __init__(self, parameters: Tensors, rule: Rule) -> None:
        self.rule = rule
        self.parameters = list(parameters.values())
        self.velocities = [torch.zeros_like(value) for value in self.parameters]
        adam = rule.optimizer != "sgd"
        self.squares = [torch.zeros_like(value) for value in self.parameters if adam]
        self.steps = self.parameters[0].new_zeros(len(self.parameters[0]))
        self.masks = [
            torch.empty_like(value).copy_(rule.mask[name]) for name, value in parameters.items() if rule.mask
        ]

    def state(self) -> list[Tensor]:
        return [*self.velocities, *self.squares, self.steps]

    def apply(self, gradients: list[Tensor], rate: float | Tensor) -> None:
        """One step; `gradients` are used up. A tensor's rate can change under a captured CUDA graph."""
        rule, decay = self.rule, self.rule.weight_decay
        gradients = [_laid_out(*pair) for pair in zip(gradients, self.parameters, strict=True)]
        if rule.clip is not None:
            _clip(gradients, rule.clip)
        if rule.optimizer == "adamw":
            torch._foreach_mul_(self.parameters, 1 - rate * decay)
        elif self.masks or self.squares:
            torch._foreach_add_(gradients, self.parameters, alpha=decay)
            decay = 0.0
        if self.masks:
            torch._foreach_mul_(gradients, self.masks)
        if self.squares:
            self._adam(gradients, rate)
            return
        sgd(
            self.parameters,
            gradients,
            list(self.velocities) if rule.momentum else [None] * len(gradients),
            fused=True,
            weight_decay=decay,
            momentum=rule.momentum,
            lr=rate,
            dampening=0.0,
            nesterov=False,
            maximize=False,
        )

    def _adam(self, gradients: list[Tensor], rate: float | Tensor) -> None:
        """`torch.optim.Adam` counts steps for a whole tensor, and models can differ in theirs."""
        self.steps += 1
        correction = (1 - ADAM_BETA2**self.steps).sqrt()
        size = rate / (1 - self.rule.momentum**self.steps)
        for value, gradient, mean, square in zip(
            self.parameters, gradients, self.velocities, self.squares, strict=True
        ):
            mean.lerp_(gradient, 1 - self.rule.momentum)
            square.mul_(ADAM_BETA2).addcmul_(gradient, gradient, value=1 - ADAM_BETA2)
            spread = torch.sqrt(square, out=gradient).add_(per_model(ADAM_EPSILON * correction, value))
            value.addcdiv_(mean, spread.div_(per_model(size * correction, value)), value=-1)


def per_model(numbers: Tensor, stacked: Tensor) -> Tensor:
    """G numbers, shaped to broadcast against `stacked`."""
    return numbers.view(-1, *[1] * (stacked.ndim - 1))


def _laid_out(gradient: Tensor, parameter: Tensor) -> Tensor:
    """Fused optimisers walk through memory, not through indices."""
    axes = zip(parameter.shape, gradient.stride(), parameter.stride(), strict=True)
    alike = all(size == 1 or ours == theirs for size, ours, theirs in axes)
    if alike:
        return gradient.as_strided(parameter.shape, parameter.stride())
    return torch.empty_like(parameter).copy_(gradient)


def _clip(gradients: list[Tensor], largest: float) -> None:
    norms = torch.stack([gradient.reshape(len(gradient), -1).norm(dim=1) for gradient in gradients])
    factors = (largest / (norms.norm(dim=0) + 1e-6)).clamp_(max=1)
    for gradient in gradients:
        gradient.mul_(per_model(factors, gradient))


def cosine(epoch: int, epochs: int) -> float:
    """The share of the peak rate in an epoch, counted from 0."""
    return (1 + math.cos(math.pi * epoch / epochs)) / 2


class Descent:
    """The plain path, in float32 on any device. Faster and private ones override its parts."""

    autocasts = False

    def __init__(self, models: Stack, feed: Feed, rule: Rule, purpose: str) -> None:
        """`purpose` names the random streams: descents that share it draw the same batches."""
        self.models, self.feed, self.rule, self.purpose = models, feed, rule, purpose
        self.passes = 0
        self.steps = 0
        """Of the current pass."""

    @cached_property
    def _source(self) -> Feed:
        """Ours round their inputs first thing. A user's module may read them as indices."""
        return self.feed.rounded if self.autocasts and self.models.architecture.built_in else self.feed

    @cached_property
    def optimizer(self) -> Optimizer:
        return Optimizer(self.models.parameters, self.rule)

    def epoch(self, rows: RowSets, loss: Loss, rate: float) -> None:
        self.run(self.batches(rows), loss, rate)

    def batches(self, rows: RowSets) -> Iterator[Batch]:
        """One pass over `rows`, in a fresh order at each call."""
        self.passes += 1
        self.steps = 0
        return self._source.epoch(rows, self.rule.batch_size, self.models.seeds, self.purpose, self.passes)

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
        return self.models.gradients(
            batch, loss, None if self.rule.frozen_statistics else draw, self.autocasts
        )

    def state(self) -> list[Tensor]:
        """What steps change besides the stack, each with a leading axis over models. It starts at zero."""
        return self.optimizer.state()
