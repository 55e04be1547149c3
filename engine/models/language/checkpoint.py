"""A deployed language model's own weights: a whole model, or a LoRA adapter and the base that it names."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from torch import Tensor

from ...arrays import Floats
from ...errors import UserError
from ...study.training import ModelSettings
from ..training.devices import choose_device
from .base import Base
from .encoding import Encoded
from .hub import CHECKPOINT, find_file, located
from .loading import load_model
from .peft_adapter import CONFIG, WEIGHTS, read_adapter
from .stack import Stack
from .tokens import Tokens


@dataclass(frozen=True)
class Loaded:
    base: Base
    adapter: Tensor
    origin: str
    """Where its tokenizer is."""

    @classmethod
    def of(cls, name: str) -> Self:
        """Never from a cache: the same folder may hold other weights after the deletion."""
        config = find_file(name, CONFIG)
        whole = name if config is None else _base_of(name, config)
        settings = ModelSettings(base=whole, rank=1)
        base = Base(load_model(whole, choose_device("auto"), CHECKPOINT), settings)
        if config is None:
            return cls(base, base.new_adapter(0), name)
        origin = name if find_file(name, "tokenizer_config.json") else whole
        return cls(*read_adapter(find_file(name, WEIGHTS) or config.parent, base, settings), origin)

    def responses(self, texts: Sequence[Encoded]) -> Floats:
        tokens = Tokens.of(texts)
        if tokens.ends.max() - 1 > self.base.context:
            raise UserError(
                f"The model reads at most {self.base.context:,} tokens, and a text has "
                f"{tokens.ends.max():,}. Audit it with shorter texts."
            )
        return Stack(self.base, tokens, self.adapter[None]).responses(np.arange(len(texts)))[0]


def _base_of(name: str, config: Path) -> str:
    try:
        return located(json.loads(config.read_bytes())["base_model_name_or_path"])
    except (OSError, ValueError, KeyError, TypeError):
        raise UserError(
            f"{name} is an adapter, but its {CONFIG} names no base. Write the base's name or folder there, "
            "as base_model_name_or_path."
        ) from None
