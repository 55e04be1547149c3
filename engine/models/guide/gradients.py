"""Each sample's gradient under one torch model of a stack, folded to `SKETCH` numbers."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call, grad_and_value, vmap

from ...arrays import Ints
from ...tasks.base import Supervised
from ..training.feed import Feed
from ..training.mlp_stack import MlpStack
from ..training.stack import Stack
from .influence import SKETCH, Gradients

_PRIME = 1021
"""Weights are dealt to this many buckets in turn, so that no layer's rows line up with them."""

Sketch = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]
"""From B samples and their labels to B folded gradients and B responses."""


def sketched_gradients(models: Stack, index: int, feed: Feed) -> Callable[[Ints], Gradients]:
    """In evaluation mode, so batch norm uses its running statistics and samples do not mix."""
    module = models.module(index).eval()
    # Each pilot folds in its own way, so that their mean averages the folding's error away.
    random = torch.Generator().manual_seed(models.seeds[index])
    sketch: Sketch
    if isinstance(models, MlpStack):
        sketch, size = _LayerSketch(module, random, feed), 1024
    else:
        sketch = counted = _CountSketch(module, random, feed)
        size = int(np.clip((2**28 if feed.device.type == "cuda" else 2**22) // counted.weights, 1, 256))

    def gradients(rows: Ints) -> Gradients:
        batches = torch.tensor(rows, device=feed.device).split(size)
        parts = [sketch(feed.inputs(batch), feed.labels[batch]) for batch in batches]
        features, responses = (torch.cat(each).detach().cpu().numpy() for each in zip(*parts, strict=True))
        return Gradients(features, *feed.task.loss_slopes(responses))

    return gradients


def _responses(task: Supervised, outputs: Tensor, labels: Tensor) -> Tensor:
    found: Tensor = task.network_responses(outputs.T[None], labels[None])
    return found[0]


def _signs(random: torch.Generator, device: torch.device, *shape: int) -> Tensor:
    return (torch.randint(2, shape, generator=random) * 2.0 - 1).to(device)


class _CountSketch:
    """For any module: each weight is added to one bucket, with a random sign."""

    def __init__(self, module: nn.Module, random: torch.Generator, feed: Feed) -> None:
        self._task, device = feed.task, feed.device
        self._module = module
        self._vectorises = not any(isinstance(layer, nn.RNNBase) for layer in module.modules())
        self._trainable: dict[str, Tensor] = {
            name: value for name, value in module.named_parameters() if value.requires_grad
        }
        self.weights = sum(value.numel() for value in self._trainable.values())
        self._signs = _signs(random, device, math.ceil(self.weights / _PRIME), min(self.weights, _PRIME))

    def __call__(self, inputs: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        found, responses = self._gradients(inputs, labels)
        padding = inputs.new_zeros((len(inputs), self._signs.numel() - self.weights), dtype=torch.float32)
        flat = torch.cat([*(each.reshape(len(inputs), -1) for each in found), padding], dim=1)
        return flat.unflatten(1, self._signs.shape).mul_(self._signs).sum(1), responses

    def _gradients(self, inputs: Tensor, labels: Tensor) -> tuple[list[Tensor], Tensor]:
        if self._vectorises:
            try:
                weights = {name: value.detach() for name, value in self._trainable.items()}
                found, responses = vmap(grad_and_value(self._response), (None, 0, 0))(weights, inputs, labels)
                return list(found.values()), responses
            except Exception:  # `vmap` refuses control flow on data. A real fault comes up again below.
                self._vectorises = False
        leaves, each = list(self._trainable.values()), []
        for sample, label in zip(inputs, labels, strict=True):
            response = self._response(self._trainable, sample, label)
            each.append((response.detach(), *torch.autograd.grad(response, leaves, materialize_grads=True)))
        responses, *stacked = map(torch.stack, zip(*each, strict=True))
        return stacked, responses

    def _response(self, weights: dict[str, Tensor], sample: Tensor, label: Tensor) -> Tensor:
        return _responses(self._task, functional_call(self._module, weights, (sample[None],)), label[None])[0]


class _LayerSketch:
    """For our MLPs. A layer's gradient is the outer product of two vectors, so it is never built.

    The count sketch of that product is the circular convolution of theirs (Pham and Pagh's TensorSketch).
    """

    def __init__(self, module: nn.Module, random: torch.Generator, feed: Feed) -> None:
        self._task, device = feed.task, feed.device
        self._layers = list(module.children())
        self._hashes = {
            layer: [
                (torch.randint(SKETCH, (width,), generator=random).to(device), _signs(random, device, width))
                for width in (layer.in_features + 1, layer.out_features)
            ]
            for layer in self._layers
            if isinstance(layer, nn.Linear)
        }

    def __call__(self, inputs: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        signal, entering, leaving = inputs, [], []
        for layer in self._layers:
            before, signal = signal, layer(signal)
            if layer in self._hashes:
                entering.append(nn.functional.pad(before.detach(), (0, 1), value=1))
                leaving.append(signal)
        responses = _responses(self._task, signal, labels)
        errors = torch.autograd.grad(responses.sum(), leaving)
        spectrum = sum(
            _spectrum(signal, *hashes[0]) * _spectrum(error, *hashes[1])
            for signal, error, hashes in zip(entering, errors, self._hashes.values(), strict=True)
        )
        return torch.fft.irfft(spectrum), responses


def _spectrum(values: Tensor, buckets: Tensor, signs: Tensor) -> Tensor:
    return torch.fft.rfft(values.new_zeros((len(values), SKETCH)).index_add_(1, buckets, values * signs))
