"""G adapters that share their passes through one base.

The unit of work is a pair of an adapter and a text. All pairs of a step are sorted by length and cut into
chunks, so little is padded, adapters may have different numbers of texts, and the memory that a pass
takes does not depend on the number of adapters or on the batch size.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import psutil
import torch
from torch import Tensor

from ...arrays import Floats, Ints
from .base import Base
from .tokens import Tokens

CHUNK_TOKENS = {"cpu": 512, "cuda": 16_384}
"""Enough to keep the device busy."""


@dataclass(frozen=True)
class Pairs:
    """N pairs of an adapter's place in the stack and a row of the data set."""

    models: Ints
    rows: Ints

    @classmethod
    def of(cls, rows: Sequence[Ints]) -> Self:
        """From each adapter's own rows."""
        return cls(np.repeat(np.arange(len(rows)), [len(own) for own in rows]), np.concatenate(rows))

    def take(self, places: Ints) -> "Pairs":
        return Pairs(self.models[places], self.rows[places])


Loss = Callable[[Tensor, Pairs], Tensor]
"""From some pairs' summed log-likelihoods to their shares of their adapters' losses."""
Measure = Callable[[Tensor, Pairs], Tensor]
"""From some pairs' adapters to a sum for each pair, which a `Loss` gets in place of the log-likelihood."""


@dataclass(frozen=True)
class Stack:
    base: Base
    tokens: Tokens
    adapters: Tensor
    """G × P in float32. It changes in place."""
    autocast: bool = False
    """Whether gradients on a CPU come from products in bfloat16. Responses never do."""

    def __len__(self) -> int:
        return len(self.adapters)

    def copy(self) -> Self:
        return replace(self, adapters=self.adapters.clone())

    def log_likelihoods(self, pairs: Pairs) -> Floats:
        """Summed over each text's scored tokens."""
        found = np.empty(len(pairs.rows), np.float32)
        with torch.no_grad():
            for places in self._chunks(pairs):
                chunk = pairs.take(places)
                found[places] = self._run(self.adapters[chunk.models], chunk).cpu().numpy()
        return found

    def responses(self, rows: Ints) -> Floats:
        """G × len(rows): the mean log-likelihood of each text's scored tokens."""
        sums = self.log_likelihoods(Pairs.of([rows] * len(self))).reshape(len(self), -1)
        return np.asarray(sums / self.tokens.counts[rows], np.float32)

    def pair_gradients(
        self, pairs: Pairs, loss: Loss, measure: Measure | None = None
    ) -> Iterator[tuple[Ints, Tensor]]:
        """Chunk by chunk: places among `pairs`, and the gradient of each one's loss in its adapter."""
        for places in self._chunks(pairs):
            chunk = pairs.take(places)
            with torch.enable_grad():
                adapters = self.adapters[chunk.models].requires_grad_()
                sums = measure(adapters, chunk) if measure else self._run(adapters, chunk, self.autocast)
                (gradients,) = torch.autograd.grad(loss(sums, chunk).sum(), adapters)
            yield places, gradients

    def gradients(self, pairs: Pairs, loss: Loss, measure: Measure | None = None) -> Tensor:
        """G × P: of each adapter's loss, the sum over its pairs."""
        total = torch.zeros_like(self.adapters)
        for places, gradients in self.pair_gradients(pairs, loss, measure):
            total.index_add_(0, torch.tensor(pairs.models[places], device=total.device), gradients)
        return total

    def _run(self, adapters: Tensor, chunk: Pairs, autocast: bool = False) -> Tensor:
        return self.base.log_likelihoods(adapters, *self.tokens.batch(chunk.rows, self.base.device), autocast)

    def _chunks(self, pairs: Pairs) -> Iterator[Ints]:
        lengths = self.tokens.ends[pairs.rows]
        order, room = np.argsort(-lengths, kind="stable"), free_bytes(self.base.device) // 3
        most = CHUNK_TOKENS[self.base.device.type]
        while len(order):
            longest = lengths[order[0]]
            # A pair has its own copy of its adapter, and of the gradient in parts and whole.
            fitting = room // (longest * self.base.token_bytes + 3 * self.adapters[0].nbytes)
            count = max(1, min(fitting, most // longest))
            # Padding is wasted work, but so is a pass for a few texts.
            count = np.count_nonzero(np.cumsum(longest - lengths[order[:count]]) <= most // 4)
            yield order[:count]
            order = order[count:]


def free_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.mem_get_info()[0] + torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
    return int(psutil.virtual_memory().available)
