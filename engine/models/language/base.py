"""One frozen language model, in which each text of a batch runs under a LoRA adapter of its own.

An adapter is one flat vector: for each adapted layer its A (rank × inputs), then its B (outputs × rank).
The layer adds (alpha / rank) · B A x to its output (Hu et al., arXiv:2106.09685), as PEFT's does.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from ...errors import UserError, suggest
from ...study.training import ModelSettings
from .head import log_probabilities

_TRIAL = (2, 5)
"""The texts and tokens of the batch that shows how a model is built."""


@dataclass(frozen=True)
class Layer:
    name: str
    inputs: int
    outputs: int


class Base:
    def __init__(self, model: Any, settings: ModelSettings) -> None:
        self.model, self.device = model, model.device
        self.rank, self.scale = settings.rank, settings.alpha / settings.rank
        self.context: float = getattr(model.config, "max_position_embeddings", None) or math.inf
        """The most tokens that it reads."""
        trial = torch.arange(1, 1 + math.prod(_TRIAL), device=self.device).view(_TRIAL)
        self.linear, logits = self._trace(trial)
        _require_causal(model, trial, logits)
        self.token_bytes = (
            3 * model.dtype.itemsize * sum(layer.inputs + layer.outputs for layer in self.linear)
        )
        """About what the backward pass keeps of one token."""
        self.layers = _targeted(self.linear, settings.target_modules)
        self.shapes = {
            f"{layer.name}.lora_{part}": shape
            for layer in self.layers
            for part, shape in (("A", (self.rank, layer.inputs)), ("B", (layer.outputs, self.rank)))
        }
        self.size = sum(map(math.prod, self.shapes.values()))
        self.head = self._plain_head(trial, logits)

    def matrices(self, adapters: Tensor) -> dict[str, Tensor]:
        """Views of each A and B in flat adapters, under PEFT's names."""
        parts = adapters.split([math.prod(shape) for shape in self.shapes.values()], -1)
        named = zip(self.shapes.items(), parts, strict=True)
        return {name: part.unflatten(-1, shape) for (name, shape), part in named}

    def new_adapter(self, seed: int) -> Tensor:
        """As PEFT starts one: A uniform within ±1/√inputs, and B zero."""
        adapter, random = torch.zeros(self.size), torch.Generator().manual_seed(seed)
        for down in list(self.matrices(adapter).values())[::2]:
            down.uniform_(-1, 1, generator=random).div_(math.sqrt(down.shape[1]))
        return adapter.to(self.device)

    def log_likelihoods(
        self, adapters: Tensor, tokens: Tensor, scored: Tensor, autocast: bool = False
    ) -> Tensor:
        """For each of N texts, under its row of `adapters`, the sum over its `scored` tokens.

        `tokens` is N × T, padded on the right, where a causal model cannot see it: no mask is needed.
        `autocast` runs a CPU's base in bfloat16.
        """
        inputs, wanted = tokens[:, :-1], scored[:, 1:]
        targets = tokens[:, 1:][wanted]
        with self.adapted(adapters), torch.autocast("cpu", torch.bfloat16, autocast):
            last = (
                self.model(input_ids=inputs, use_cache=False).logits
                if self.head is None
                else self._hidden(inputs)
            )
        if self.head is None:
            each = -nn.functional.cross_entropy(last[wanted].float(), targets, reduction="none")
        else:
            each = log_probabilities(last[wanted], self.head, targets)
        return each.new_zeros(wanted.shape).masked_scatter(wanted, each).sum(1)

    def middle_states(self, adapters: Tensor, tokens: Tensor, autocast: bool = False) -> Tensor:
        """N × (T − 1) × D: what leaves the block halfway up, at each token but the last."""
        with self.adapted(adapters), torch.autocast("cpu", torch.bfloat16, autocast):
            found = self.model.base_model(
                input_ids=tokens[:, :-1], use_cache=False, output_hidden_states=True
            )
        states: Tensor = found.hidden_states[len(found.hidden_states) // 2]
        return states.float()

    def _hidden(self, tokens: Tensor) -> Tensor:
        return self.model.base_model(input_ids=tokens, use_cache=False)[0]

    @contextmanager
    def adapted(self, adapters: Tensor) -> Iterator[None]:
        """Meanwhile, N adapters each serve an equal, consecutive part of a batch."""
        matrices = list(self.matrices(adapters.to(self.model.dtype)).values())
        hooks = {
            layer.name: partial(_add_update, down, up, self.scale)
            for layer, down, up in zip(self.layers, matrices[::2], matrices[1::2], strict=True)
        }
        with self._hooked(hooks):
            yield

    @contextmanager
    def _hooked(self, hooks: Mapping[str, Callable[..., Tensor | None]]) -> Iterator[None]:
        with ExitStack() as stack:
            for name, hook in hooks.items():
                stack.enter_context(self.model.get_submodule(name).register_forward_hook(hook))
            yield

    def _trace(self, trial: Tensor) -> tuple[list[Layer], Tensor]:
        """The linear layers that every token passes through, so not a mixture's experts; and the logits."""
        found: dict[str, Layer] = {}

        def note(name: str, _module: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
            if inputs[0].shape[:-1] in (trial.shape, (trial.numel(),)) and ".experts." not in name:
                found[name] = Layer(name, inputs[0].shape[-1], output.shape[-1])

        # GPT-2 calls its linear layers Conv1D.
        names = [
            name
            for name, module in self.model.named_modules()
            if type(module).__name__ in ("Linear", "Conv1D", "FalconLinear")
            and module is not self.model.get_output_embeddings()
        ]
        with self._hooked({name: partial(note, name) for name in names}):
            logits = self.model(input_ids=trial, use_cache=False).logits
        return list(found.values()), logits

    def _plain_head(self, trial: Tensor, logits: Tensor) -> Tensor | None:
        """The output layer's weights, unless the model does more to its logits, as Gemma 2 caps them."""
        weight, hidden = self.model.get_output_embeddings().weight, self._hidden(trial)
        if hidden.shape[-1] != weight.shape[1] or not torch.equal(
            nn.functional.linear(hidden, weight), logits
        ):
            return None
        # A part that all rows share changes no probability, but in Pythia it swamps float32's digits.
        return weight.float() - weight.float().mean(0)


def _add_update(
    down: Tensor, up: Tensor, scale: float, _module: nn.Module, inputs: tuple[Tensor, ...], output: Tensor
) -> Tensor:
    low = torch.bmm(inputs[0].reshape(len(down), -1, down.shape[2]), down.mT)
    return torch.baddbmm(output.reshape(*low.shape[:2], -1), low, up.mT, alpha=scale).view(output.shape)


def _require_causal(model: Any, trial: Tensor, logits: Tensor) -> None:
    """transformers loads BERT as a causal model too, and it would read the token that it is to predict."""
    changed = trial.clone()
    changed[:, -1] = 0
    other = model(input_ids=changed, use_cache=False).logits
    if not torch.allclose(
        other[:, :-1], logits[:, :-1], rtol=1e-4 + 4 * torch.finfo(logits.dtype).eps, atol=1e-4
    ):
        raise UserError(
            f"{type(model).__name__} reads a text in both directions, so it gives no likelihood of a text. "
            "Choose a causal language model, such as GPT-2, Pythia or Llama."
        )


def _targeted(layers: list[Layer], targets: tuple[str, ...]) -> list[Layer]:
    def matches(layer: Layer, target: str) -> bool:
        return f".{layer.name}".endswith(f".{target}")

    for target in targets:
        if not any(matches(layer, target) for layer in layers):
            names = dict.fromkeys(layer.name.rpartition(".")[2] for layer in layers)
            raise UserError(
                f"model.target_modules names {target!r}, but the base has no such layer. "
                f"{suggest(target, names)}"
            )
    return [layer for layer in layers if not targets or any(matches(layer, target) for target in targets)]
