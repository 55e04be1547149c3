"""Loading a base model and its tokenizer. Only this file imports transformers."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from torch import nn

from ...errors import UserError

LARGE_BASE = 10**9
"""The weights from which a GPU holds a base in bfloat16. Small Pythias' gradients are mostly noise in it."""


@lru_cache(maxsize=1)
def load_base(name: str, device: str) -> tuple[nn.Module, Any]:
    """The frozen model, without dropout, and its tokenizer. A process holds one base at a time.

    Pickled weights and a repository's own code could run anything, so neither is ever loaded.
    """
    try:
        import transformers
    except ImportError as error:
        raise UserError(
            'model.kind = "language" needs the transformers library, which is not installed. Run '
            "`pip install 'transformers>=5'`, or install unlearn-audit with its extra [language]."
        ) from error
    if Path(name).is_absolute() and not (Path(name) / "config.json").is_file():
        raise UserError(
            f"model.base names the folder {name}, but there is no config.json in it. Give the folder that "
            "`save_pretrained` wrote the model and its tokenizer to."
        )
    transformers.logging.disable_progress_bar()
    try:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, config=config, trust_remote_code=False)
        with torch.device("meta"):
            size = transformers.AutoModelForCausalLM.from_config(
                config, trust_remote_code=False
            ).num_parameters()
        model: nn.Module = transformers.AutoModelForCausalLM.from_pretrained(
            name,
            config=config,
            dtype=torch.bfloat16 if device == "cuda" and size >= LARGE_BASE else torch.float32,
            use_safetensors=True,
            trust_remote_code=False,
        )
    except (OSError, ValueError) as error:
        raise UserError(_why_not(name, error)) from error
    return model.to(device).eval().requires_grad_(False), tokenizer


def _why_not(name: str, error: Exception) -> str:
    said = str(error).strip().splitlines()[0]
    if "trust_remote_code" in str(error):
        return (
            f"{name} needs Python code from its own repository, which is never run here. Choose a model.base "
            "whose architecture is part of transformers."
        )
    if "safetensors" in said:
        return (
            f"{name} has no weights in the safetensors format, and pickled weights are never opened because "
            "they can run code. If you trust it, load it yourself, write it to a folder with "
            "`save_pretrained`, and give that folder as model.base."
        )
    if isinstance(error, ValueError) or Path(name).is_dir():
        return f"{name} is not a causal language model that transformers can load. Check model.base. {said}"
    return (
        f"Could not get {name} from the Hugging Face Hub or from this machine's cache. Check the spelling of "
        "model.base, and run `hf auth login` if the model is gated or private. Without a network, run "
        f"`hf download {name} --local-dir base` on another machine, copy the folder here, and set "
        f'model.base = "./base". transformers said: {said}'
    )
