"""The built-in CNN in a CPU's bfloat16, with backpropagation written out.

With so few channels, torch's convolutions leave the vector units half empty, and their backward passes gain
nothing from bfloat16. Here images are all models' channels × height × width × samples. A convolution is then
one batched product, batch norm is one call, and every copy moves whole runs of samples.
"""

import torch
from torch import Tensor
from torch.nn import functional

from .bfloat16 import AutocastDescent
from .feed import Batch
from .stack import Loss, Tensors, logit_gradient

_LAYERS = (("0", "1"), ("3", "4"), ("6", "7"))
"""The names of each convolution and its batch norm."""
_HEAD = "10"
_NORM = ("weight", "bias", "running_mean", "running_var")
_MOMENTUM, _EPSILON = 0.1, 1e-5
"""`BatchNorm2d`'s defaults."""


class CnnDescent(AutocastDescent):
    def gradients(self, batch: Batch, loss: Loss) -> Tensors:
        tensors, training, trace = self.models.tensors, not self.rule.frozen_statistics, []
        models, samples, _, height, width = batch.inputs.shape
        signal = torch.empty((models, batch.inputs[0, 0].numel(), samples), dtype=torch.bfloat16)
        for own, images in zip(signal, batch.inputs.flatten(2).bfloat16(), strict=True):
            own.copy_(images.T)  # torch has a fast transpose only for a single matrix.
        signal = signal.view(-1, height, width, samples)
        for convolution, norm in _LAYERS:
            patches, kernels = _patches(signal), tensors[f"{convolution}.weight"].flatten(2).bfloat16()
            convolved = torch.bmm(kernels, patches.view(models, kernels.shape[2], -1)).flatten(0, 1)[None]
            scale, shift, *running = (tensors[f"{norm}.{name}"].view(-1) for name in _NORM)
            normed, *seen = torch.ops.aten.native_batch_norm(
                convolved, scale, shift, *running, training, _MOMENTUM, _EPSILON
            )
            tensors[f"{norm}.num_batches_tracked"] += training
            trace.append((signal, patches, kernels, (convolved, scale, *running, *seen)))
            signal = normed.relu_().view(-1, *patches.shape[3:])

        head, features = tensors[f"{_HEAD}.weight"].bfloat16(), signal.view(models, -1, samples)
        logits = torch.bmm(head, features).float().add_(tensors[f"{_HEAD}.bias"][..., None])
        error = logit_gradient(logits.mT, batch, loss).mT.bfloat16()
        found = {f"{_HEAD}.weight": torch.bmm(error, features.mT), f"{_HEAD}.bias": error.sum(2)}
        error = torch.ops.aten.threshold_backward(torch.bmm(head.mT, error), features, 0)
        for convolution, norm in reversed(_LAYERS):
            signal, patches, kernels, saved = trace.pop()
            error, found[f"{norm}.weight"], found[f"{norm}.bias"] = torch.ops.aten.native_batch_norm_backward(
                error.reshape_as(saved[0]), *saved, training, _EPSILON, [True] * 3
            )
            columns, error = patches.view(models, kernels.shape[2], -1), error.view(*kernels.shape[:2], -1)
            found[f"{convolution}.weight"] = torch.bmm(columns, error.mT).mT
            if trace:
                torch.bmm(kernels.mT, error, out=columns)
                error = _before_relu(patches, signal)
        return {name: found[name].float().reshape_as(value) for name, value in self.models.parameters.items()}


def _even(images: Tensor) -> Tensor:
    rows, columns = (side % 2 for side in images.shape[1:3])
    return functional.pad(images, (0, 0, 0, columns, 0, rows)) if rows or columns else images


def _squares(images: Tensor) -> Tensor:
    """A view of C × 2 × 2 × H/2 × W/2 × samples."""
    return images.unflatten(2, (-1, 2)).unflatten(1, (-1, 2)).permute(0, 2, 4, 1, 3, 5)


def _patches(images: Tensor) -> Tensor:
    """C × 3 × 3 × H/2 × W/2 × samples: each square, with the column before it and the row above it."""
    squares = _squares(_even(images))
    patches = images.new_empty((len(images), 3, 3, *squares.shape[3:]))
    patches[:, 1:, 1:] = squares
    patches[:, 1:, 0, :, 0], patches[:, 1:, 0, :, 1:] = 0, patches[:, 1:, 2, :, :-1]
    patches[:, 0, :, 0], patches[:, 0, :, 1:] = 0, patches[:, 2, :, :-1]
    return patches


def _before_relu(patches: Tensor, images: Tensor) -> Tensor:
    """The backward pass of `_patches`, which uses them up, and of the ReLU that gave the images."""
    patches[:, 2, :, :-1].add_(patches[:, 0, :, 1:])
    patches[:, 1:, 2, :, :-1].add_(patches[:, 1:, 0, :, 1:])
    squares = _squares(even := _even(images))
    torch.ops.aten.threshold_backward.grad_input(patches[:, 1:, 1:], squares, 0, grad_input=squares)
    return even[:, : images.shape[1], : images.shape[2]]
