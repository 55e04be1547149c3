"""The sum of clipped per-sample gradients of stacked MLPs, without building any of them."""

import torch
from torch import Tensor

from .feed import Batch
from .mlp_stack import MlpStack
from .stack import Loss, Tensors


def add_clipped(
    total: Tensors, models: MlpStack, batch: Batch, loss: Loss, clip: float, unit: Tensor
) -> None:
    """Add each model's clipped gradients to `total`, times `unit`: G × 1, the weight of one sample.

    A linear layer's gradient for one sample is the outer product of its input a and its output's gradient
    d, so with the bias its squared norm is ‖d‖²(‖a‖² + 1) (Goodfellow, arXiv:1510.01799). The batch's
    weights apply before clipping, so that no reweighting can lift a sample above `clip` × `unit`.
    """
    first_bias = models.layers[0][1]
    tensors = models.tensors | {first_bias: models.tensors[first_bias].detach().requires_grad_()}
    inputs, outputs = zip(*models.trace(tensors, batch.inputs), strict=True)
    slopes = torch.autograd.grad(loss(outputs[-1], batch), outputs, batch.weights / unit)
    with torch.no_grad():
        squares = torch.zeros_like(batch.weights)
        for signal, slope in zip(inputs, slopes, strict=True):
            squares.addcmul_(slope.square().sum(dim=2), signal.square().sum(dim=2).add_(1))
        factors = (clip / squares.sqrt_().add_(1e-6)).clamp_(max=1).mul_(unit)[..., None]
        for (weight, bias), signal, slope in zip(models.layers, inputs, slopes, strict=True):
            scaled = slope * factors
            total[weight].baddbmm_(scaled.mT, signal)
            total[bias] += scaled.sum(dim=1)
