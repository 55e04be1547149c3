"""A LoRA adapter in the folder that PEFT's `save_pretrained` writes."""

import json
import math
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from ...errors import UserError, abridge
from ...files import atomic
from ...study.data import names_path
from ...study.training import ModelSettings
from .base import Base

CONFIG, WEIGHTS = "adapter_config.json", "adapter_model.safetensors"
_PREFIX = "base_model.model."
_VARIANTS = ("use_dora", "rank_pattern", "alpha_pattern", "layer_replication", "alora_invocation_tokens")
_PLAIN_STARTS = (True, False, "gaussian", "eva", "orthogonal")
"""Other ways to start an adapter, such as PiSSA, change the base."""
_MERGE = "Merge it into its base with PEFT's `merge_and_unload`, and give the saved model as --checkpoint."


def write_adapter(folder: Path, base: Base, adapter: Tensor, settings: ModelSettings) -> None:
    config = {
        "peft_type": "LORA",
        "task_type": "CAUSAL_LM",
        "base_model_name_or_path": settings.base,
        "r": settings.rank,
        "lora_alpha": settings.alpha,
        "target_modules": [layer.name for layer in base.layers],
        "fan_in_fan_out": type(base.model.get_submodule(base.layers[0].name)).__name__ == "Conv1D",
        "inference_mode": True,
    }
    matrices = base.matrices(adapter.cpu()).items()
    with atomic(folder / WEIGHTS) as partial:
        save_file({f"{_PREFIX}{name}.weight": each.clone() for name, each in matrices}, partial)
    with atomic(folder / CONFIG) as partial:
        partial.write_text(json.dumps(config, indent=1), encoding="utf-8")


def read_adapter(path: Path, base: Base, settings: ModelSettings) -> tuple[Base, Tensor]:
    """From its folder or its weights file. Its rank, α and layers may differ from the study's."""
    file = path / WEIGHTS if path.is_dir() else path
    try:
        tensors = {name.removeprefix(_PREFIX): each for name, each in load_file(file).items()}
        config = dict(json.loads(file.with_name(CONFIG).read_bytes()))
        rank, alpha = int(config["r"]), float(config["lora_alpha"])
    except (OSError, SafetensorError, ValueError, KeyError, TypeError) as error:
        raise UserError(
            f"{path.name} is not a LoRA adapter as PEFT saves one ({error}). Give the folder that holds "
            f"{CONFIG} and {WEIGHTS}. Pickled weights can run code, and are never opened."
        ) from error
    _require_plain(config, path.name, str(settings.base))
    layers = tuple(layer.name for layer in base.linear if f"{layer.name}.lora_A.weight" in tensors)
    alpha *= math.sqrt(rank) if config.get("use_rslora") else 1
    own = Base(
        base.model,
        settings.model_copy(update={"rank": max(rank, 1), "alpha": alpha, "target_modules": layers}),
    )
    wanted = {f"{name}.weight": shape for name, shape in own.shapes.items()}
    given = {name: tuple(each.shape) for name, each in tensors.items()}
    if given != wanted:
        odd = [name for name in given | wanted if given.get(name) != wanted.get(name)]
        raise UserError(
            f"{path.name} does not fit the linear layers of {settings.base}, in {abridge(odd, 3)}. Check "
            f"that it was trained on that base. If it changes other weights too: {_MERGE}"
        )
    return own, torch.cat([tensors[name].float().flatten() for name in wanted]).to(base.device)


def _require_plain(config: dict[str, Any], name: str, base: str) -> None:
    odd = [key for key in _VARIANTS if config.get(key)]
    odd += ["peft_type"] * (config.get("peft_type") != "LORA")
    odd += ["init_lora_weights"] * (config.get("init_lora_weights", True) not in _PLAIN_STARTS)
    if odd:
        raise UserError(
            f"{name} is not a plain LoRA adapter: it sets {odd[0]} to {config.get(odd[0])!r}. {_MERGE}"
        )
    theirs = str(config.get("base_model_name_or_path") or base)
    on_hub = not any(names_path("model.base", each) for each in (base, theirs))
    if on_hub and Path(theirs).name.casefold() != Path(base).name.casefold():
        raise UserError(
            f"{name} was trained on {theirs}, and the study's surrogates on {base}. Run the study with that "
            f"model.base or, if the two are the same model, correct the name in {CONFIG}."
        )
