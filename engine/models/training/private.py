"""DP-SGD (Abadi et al., arXiv:1607.00133) for a stack of MLPs."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ...errors import UserError
from ...seeds import derive_seed
from .descent import Descent
from .feed import Batch, Feed, RowSets
from .mlp_stack import MlpStack
from .private_budget import budget, steps_per_epoch
from .private_gradients import add_clipped
from .private_sampling import poisson_epoch
from .stack import Loss, Stack, Tensors
from .update import Rule, per_model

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
