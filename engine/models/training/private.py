"""DP-SGD (Abadi et al., arXiv:1607.00133) for a stack of MLPs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ...arrays import Ints
from ...errors import UserError
from ...seeds import derive_seed, generator
from .descent import Descent, Rule, per_model
from .feed import Batch, Feed, RowSets
from .mlp_stack import MlpStack
from .private_budget import budget, steps_per_epoch
from .stack import Loss, Stack, Tensors

_NOT_PRIVATE = "Remove unlearn.private, or choose another method."


@dataclass(frozen=True, kw_only=True)
class PoissonBatch(Batch):
    unit: Tensor
    """G × 1: one over the expected batch size. The drawn size would depend on who is in the data."""
    deviation: Tensor
    """G × 1: of the noise on each entry of the mean gradient."""


class PrivateDescent(Descent):
    """Spends at most the rule's (ε, δ) on each set of rows that it passes over, in `rule.epochs` passes."""

    models: MlpStack

    def __init__(self, models: Stack, feed: Feed, rule: Rule, purpose: str) -> None:
        if rule.private is None or not isinstance(models, MlpStack):
            raise UserError(
                'DP-SGD is implemented for MLPs only. Set model.kind = "mlp", or remove `private`.'
            )
        super().__init__(models, feed, rule, purpose)
        self.private = rule.private
        self._passes_over: Counter[Tensor] = Counter()
        self._streams = [torch.Generator(feed.device) for _ in models.seeds]

    def batches(self, rows: RowSets) -> Iterator[Batch]:
        self._passes_over[rows.table] += 1
        if self._passes_over[rows.table] > self.rule.epochs:
            raise UserError(
                f"This method passes over its data more often than the budget allows. {_NOT_PRIVATE}"
            )
        self.passes += 1
        self.steps = 0
        # Afresh in each pass, so that the steps that a model sat out do not shift its noise.
        for stream, seed in zip(self._streams, self.models.seeds, strict=True):
            stream.manual_seed(derive_seed(seed, "noise", self.purpose, self.passes))
        return self._sampled(rows, self.passes)

    def gradients(self, batch: Batch, loss: Loss) -> Tensors:
        if not isinstance(batch, PoissonBatch):
            raise UserError(
                f"This method draws its own batches, which the accountant can't count. {_NOT_PRIVATE}"
            )
        noise = self.noise()
        total = {name: value * per_model(batch.deviation, value) for name, value in noise.items()}
        add_clipped(total, self.models, batch, loss, self.private.clip, batch.unit)
        return total

    def noise(self) -> Tensors:
        """A standard normal for every parameter, each model's from its own stream."""
        parameters = self.models.parameters
        sizes = [value[0].numel() for value in parameters.values()]
        drawn = torch.empty((len(self.models), sum(sizes)), device=self.feed.device)
        for own, stream in zip(drawn, self._streams, strict=True):
            own.normal_(generator=stream)
        parts = zip(parameters.items(), drawn.split(sizes, dim=1), strict=True)
        return {name: part.view(value.shape) for (name, value), part in parts}

    def _sampled(self, rows: RowSets, number: int) -> Iterator[PoissonBatch]:
        rule, device, counts = self.rule, self.feed.device, rows.counts
        if not counts.any():
            return
        steps = np.array([steps_per_epoch(count, rule.batch_size) for count in counts.tolist()])
        multipliers = [
            budget(self.private, max(count, 1), rule.batch_size, rule.epochs).noise_multiplier
            for count in counts.tolist()
        ]
        unit = torch.tensor(steps.clip(1) / counts.clip(1), dtype=torch.float32, device=device)[:, None]
        deviation = unit * self.private.clip * torch.tensor(multipliers, device=device)[:, None]
        places, sizes = poisson_epoch(counts, steps, self.models.seeds, self.purpose, number)
        all_places, all_sizes = torch.from_numpy(places).to(device), torch.from_numpy(sizes).to(device)
        for step, width in enumerate(sizes.max(axis=1).clip(1).tolist()):
            chosen = rows.table.gather(1, all_places[step, :, :width])
            weights = (torch.arange(width, device=device) < all_sizes[step, :, None]) * unit
            idle = tuple(np.flatnonzero(steps <= step).tolist())
            batch = self.feed.batch(chosen, weights, idle)
            yield PoissonBatch(**vars(batch), unit=unit, deviation=deviation)


def poisson_epoch(counts: Ints, steps: Ints, seeds: Sequence[int], *purpose: str | int) -> tuple[Ints, Ints]:
    """Batches for G models with `counts` samples each, at the rate 1 / `steps`.

    Each sample joins each batch on a coin of its own, as the accountant assumes. Returns the places of
    each batch's samples, most steps × G × the largest batch and padded with zeros, and each batch's size,
    most steps × G.
    """
    sizes = np.zeros((steps.max(), len(seeds)), np.int64)
    drawn = []
    for model, (count, own, seed) in enumerate(zip(counts.tolist(), steps.tolist(), seeds, strict=True)):
        # Choosing how many coins fall heads, and then which, costs the epoch's size and not steps times it.
        random, coins = generator(seed, "poisson", *purpose), count * own
        heads = random.choice(coins, random.binomial(coins, 1 / max(own, 1)), replace=False, shuffle=False)
        step, place = np.divmod(np.sort(heads), max(count, 1))
        sizes[:, model] = np.bincount(step, minlength=len(sizes))
        drawn.append(place)
    taken = np.arange(sizes.max(initial=1)) < sizes.T[..., None]
    places = np.zeros(taken.shape, np.int64)
    places[taken] = np.concatenate(drawn)
    return places.swapaxes(0, 1), sizes


def add_clipped(
    total: Tensors, models: MlpStack, batch: Batch, loss: Loss, clip: float, unit: Tensor
) -> None:
    """Add each model's clipped gradients to `total`, times `unit`: G × 1, the weight of one sample.

    A linear layer's gradient for one sample is the outer product of its input a and its output's gradient
    d, so with the bias its squared norm is ‖d‖²(‖a‖² + 1) (Goodfellow, arXiv:1510.01799). The batch's
    weights apply before clipping, so that no reweighting can lift a sample above `clip` × `unit`.
    """
    first_bias = models.layers[0][1]
    tensors = models.tensors | {first_bias: models.tensors[first_bias].detach().requires_grad_()}
    inputs, outputs = zip(*models.trace(tensors, batch.inputs), strict=True)
    slopes = torch.autograd.grad(loss(outputs[-1], batch), outputs, batch.weights / unit)
    with torch.no_grad():
        squares = torch.zeros_like(batch.weights)
        for signal, slope in zip(inputs, slopes, strict=True):
            squares.addcmul_(slope.square().sum(dim=2), signal.square().sum(dim=2).add_(1))
        factors = (clip / squares.sqrt_().add_(1e-6)).clamp_(max=1).mul_(unit)[..., None]
        for (weight, bias), signal, slope in zip(models.layers, inputs, slopes, strict=True):
            scaled = slope * factors
            total[weight].baddbmm_(scaled.mT, signal)
            total[bias] += scaled.sum(dim=1)
