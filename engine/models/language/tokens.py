"""Texts as the tokens that a language model reads, and which of them it is scored on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from ...arrays import Bools, Ints
from ...data.text import continuation
from ...errors import UserError


@dataclass(frozen=True)
class Tokens:
    table: Ints
    """N × the greatest length: a start token, the prompt, the answer, and padding."""
    starts: Ints
    """Where each answer starts."""
    ends: Ints
    cut: Bools

    @classmethod
    def of(cls, tokenizer: Any, prompts: Sequence[str], answers: Sequence[str], most: int) -> Self:
        """A plain text is an answer to an empty prompt. Together they keep at most `most` tokens.

        An answer loses its end and a prompt its start. A long prompt leaves the answer half of the room.
        """
        spaced = list(map(continuation, prompts, answers))
        start = tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id
        encoded = [
            tokenizer(list(texts), add_special_tokens=False, verbose=False) for texts in (prompts, spaced)
        ]
        rows, starts, cut = [], [], []
        for prompt, answer in zip(*(each["input_ids"] for each in encoded), strict=True):
            if start is None or not answer:
                raise UserError(
                    "The tokenizer of model.base has no start token, or makes no tokens of a text. "
                    "If the base is a folder, save the model's own tokenizer into it."
                )
            cut.append(len(prompt) + len(answer) > most)
            answer = answer[: max(most - len(prompt), most // 2)]
            prompt = prompt[max(0, len(prompt) + len(answer) - most) :]
            rows.append([start, *prompt, *answer])
            starts.append(1 + len(prompt))
        ends = np.array([len(row) for row in rows])
        table = np.full((len(rows), ends.max()), start, np.int32)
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
