"""The built-in CNN, and its own way of running in a CPU's bfloat16."""

import torch
from torch import Tensor, nn
from torch.autograd.function import FunctionCtx
from torch.nn import functional


class SmallCnn(nn.Sequential):
    """Blocks of a 3 × 3 convolution with stride 2, batch norm and ReLU; then `Flatten` and a head.

    With so few channels, a CPU's convolutions leave its vectors half empty, and their backward passes gain
    nothing from bfloat16. So there the samples go along the last axis, and a convolution is one product.
    """

    def forward(self, input: Tensor) -> Tensor:
        if not (input.is_cpu and torch.is_autocast_enabled("cpu")):
            return super().forward(input)
        *blocks, _, head = self
        signal = input.bfloat16().flatten(1).T.contiguous().unflatten(0, input.shape[1:])
        for convolution, norm in zip(blocks[::3], blocks[1::3], strict=True):
            patches = _Patches.apply(signal)
            output = convolution.weight.flatten(1) @ patches.flatten(0, 2).flatten(1)
            signal = norm(output.view(1, len(output), -1, len(input))).relu_().view(-1, *patches.shape[3:])
        with torch.autocast("cpu", enabled=False):
            return torch.addmm(head.bias[:, None], head.weight, signal.flatten(0, 2).float()).T


class _Patches(torch.autograd.Function):
    """From C × H × W × samples to C × 3 × 3 × H/2 × W/2 × samples. `unfold`'s own backward pass is slow."""

    @staticmethod
    def forward(context: FunctionCtx, images: Tensor) -> Tensor:
        padded = functional.pad(images, (0, 0, 1, 1, 1, 1))
        context.shape = padded.shape
        return _windows(padded).contiguous()

    @staticmethod
    def backward(context: FunctionCtx, patches: Tensor) -> Tensor:
        padded = patches.new_zeros(context.shape)
        # Windows overlap, so each of their nine places is added in turn.
        for rows in zip(_windows(padded).unbind(1), patches.unbind(1), strict=True):
            torch._foreach_add_(*(row.unbind(1) for row in rows))
        return padded[:, 1:-1, 1:-1]


def _windows(padded: Tensor) -> Tensor:
    return padded.unfold(1, 3, 2).unfold(2, 3, 2).permute(0, 4, 5, 1, 2, 3)
