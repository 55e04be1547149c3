"""Encoded texts as batches for a language model, and which of their tokens it is scored on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from ...arrays import Bools, Ints
from .encoding import Encoded


@dataclass(frozen=True)
class Tokens:
    table: Ints
    """N × the greatest length: each text as `encode` gives it, and padding."""
    starts: Ints
    """Where each answer starts."""
    ends: Ints
    cut: Bools

    @classmethod
    def of(cls, texts: Sequence[Encoded]) -> Self:
        rows, starts, cut = zip(*texts, strict=True)
        ends = np.array([len(row) for row in rows])
        table = np.full((len(rows), ends.max()), rows[0][0], np.int32)
        table[np.arange(ends.max()) < ends[:, None]] = np.concatenate(rows)
        return cls(table, np.array(starts), ends, np.array(cut))

    @property
    def counts(self) -> Ints:
        """How many tokens of each text are scored."""
        return self.ends - self.starts

    def batch(self, rows: Ints, device: torch.device) -> tuple[Tensor, Tensor]:
        """These texts' tokens, and which are scored."""
        places = np.arange(self.ends[rows].max())
        scored = (places >= self.starts[rows, None]) & (places < self.ends[rows, None])
        tokens = self.table[rows, : len(places)]
        return torch.tensor(tokens, dtype=torch.int64, device=device), torch.tensor(scored, device=device)

    def model_inputs(self, rows: Ints, device: torch.device) -> dict[str, Tensor]:
        """The same batch as a transformers model takes it, to give its loss."""
        tokens, scored = self.batch(rows, device)
        real = torch.tensor(np.arange(tokens.shape[1]) < self.ends[rows, None], device=device)
        return {
            "input_ids": tokens,
            "attention_mask": real.long(),
            "labels": tokens.masked_fill(~scored, -100),
        }
