"""G models of one architecture, held as one set of tensors."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from .architectures import Architecture
from .feed import Batch
from .setup import Weights

Tensors = dict[str, Tensor]
Loss = Callable[[Tensor, Batch], Tensor]
"""From G × B × C logits and their batch to a loss for each sample, G × B."""


def label_loss(logits: Tensor, batch: Batch) -> Tensor:
    """The `Loss` of ordinary training."""
    return batch.task.network_loss(logits, batch.labels)


def logit_gradient(logits: Tensor, batch: Batch, loss: Loss) -> Tensor:
    """The gradient of each model's weighted loss with respect to its logits."""
    leaf = logits.detach().requires_grad_()
    return torch.autograd.grad(_total(loss, leaf, batch), leaf)[0]


def _total(loss: Loss, logits: Tensor, batch: Batch) -> Tensor:
    """Given the weights as `grad_outputs` instead, torch would spend half a second importing SymPy."""
    return (loss(logits, batch) * batch.weights).sum()


def named_tensors(module: nn.Module) -> Tensors:
    """Its parameters and buffers, a shared one once."""
    return dict(module.named_parameters()) | dict(module.named_buffers())


class Stack(ABC):
    """Every tensor has a leading axis over the models, and changes only in place."""

    def __init__(
        self,
        architecture: Architecture,
        seeds: Sequence[int],
        device: torch.device,
        weights: Weights | None = None,
    ) -> None:
        """Without `weights`, each model is initialised from its seed."""
        self.architecture, self.seeds, self.device = architecture, seeds, device
        self.template = architecture.build().to(device)
        self.trainable = [name for name, value in self.template.named_parameters() if value.requires_grad]
        self.tensors = {name: self._room(value) for name, value in named_tensors(self.template).items()}
        self.warnings: list[str] = []
        """Fast paths that could not start."""
        if weights is None:
            self.initialise(seeds)
        else:
            self.load(
                {name: torch.from_numpy(np.require(value, None, "W")) for name, value in weights.items()}
            )

    def __len__(self) -> int:
        return len(self.seeds)

    @property
    def parameters(self) -> Tensors:
        return {name: self.tensors[name] for name in self.trainable}

    @abstractmethod
    def forward(self, tensors: Tensors, inputs: Tensor, draw: int | None = None) -> Tensor:
        """G × B × C logits under `tensors`. With a `draw`, which seeds any dropout, in training mode."""

    def logits(self, inputs: Tensor) -> Tensor:
        """G × B × C in float32, in evaluation mode."""
        with torch.no_grad():
            return self.forward(self.tensors, inputs.float())

    def gradients(self, batch: Batch, loss: Loss, draw: int | None = None, autocast: bool = False) -> Tensors:
        """Of each model's own loss, for every trainable parameter. `autocast` is to bfloat16."""
        leaves = {name: value.detach().requires_grad_() for name, value in self.parameters.items()}
        with (
            torch.autocast(self.device.type, torch.bfloat16, cache_enabled=False)
            if autocast
            else nullcontext()
        ):
            logits = self.forward(self.tensors | leaves, batch.inputs, draw)
        total = _total(loss, logits.float(), batch)
        found = torch.autograd.grad(total, list(leaves.values()), materialize_grads=True)
        return dict(zip(leaves, found, strict=True))

    def module(self, index: int) -> nn.Module:
        """One model as a plain module. It shares the stack's memory: training it changes the stack."""
        module = copy.deepcopy(self.template)
        for name, value in named_tensors(module).items():
            value.data = self.tensors[name][index]
        return module

    def initialise(self, seeds: Sequence[int]) -> None:
        for index, seed in enumerate(seeds):
            for name, value in named_tensors(self.architecture.build(seed)).items():
                self.tensors[name][index] = value.detach()

    def load(self, tensors: Mapping[str, Tensor]) -> None:
        for name, value in self.tensors.items():
            value.copy_(tensors[name])

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin.tensors = {name: value.clone() for name, value in self.tensors.items()}
        return twin

    def weights(self) -> Weights:
        options: dict[str, Any] = {"copy": True, "memory_format": torch.contiguous_format}
        return {name: value.to("cpu", **options).numpy() for name, value in self.tensors.items()}

    def _room(self, value: Tensor) -> Tensor:
        """Space for G of `value`; a convolution's kernels go channels-last, as vector units want them."""
        if value.ndim == 4 and self.architecture.built_in:
            return value.new_empty((len(self), *value.movedim(1, -1).shape)).movedim(-1, 2)
        return value.new_empty((len(self), *value.shape))
