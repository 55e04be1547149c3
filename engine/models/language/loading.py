"""Loading a model. Pickled weights and a repository's code could run anything, so neither is opened."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import torch

from ...errors import UserError
from .hub import BASE, library

LARGE_BASE = 10**9
"""The weights from which a GPU holds a base in bfloat16. Small Pythias' gradients are mostly noise in it."""


def load_model(name: str, device: str, key: str = BASE) -> Any:
    """Frozen, and without dropout. `key` is where the user named it."""
    if Path(name).is_absolute() and not (Path(name) / "config.json").is_file():
        raise UserError(
            f"{key} names the folder {name}, but there is no config.json in it. Give the folder that "
            "`save_pretrained` wrote the model and its tokenizer to."
        )
    with library(name, key) as transformers:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        causal = transformers.AutoModelForCausalLM
        with torch.device("meta"):
            size = causal.from_config(config, trust_remote_code=False).num_parameters()
        model = causal.from_pretrained(
            name,
            config=config,
            dtype=torch.bfloat16 if device == "cuda" and size >= LARGE_BASE else torch.float32,
            use_safetensors=True,
            trust_remote_code=False,
        )
    return model.to(device).eval().requires_grad_(False)


load_base = lru_cache(maxsize=1)(load_model)
"""A process holds one base at a time."""
