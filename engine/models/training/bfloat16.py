"""A CPU's fast path: products in bfloat16, under float32 weights and optimiser state."""

from functools import cached_property

import torch
from torch import Tensor

from .descent import Descent
from .feed import Batch
from .mlp_stack import MlpStack
from .stack import Loss, Tensors, logit_gradient


class AutocastDescent(Descent):
    """For any module. torch chooses the operations that can bear 16 bits."""

    autocasts = True


class ReluDescent(AutocastDescent):
    """For our MLPs. Whatever has the weights' size is kept: a new array's pages cost more than filling it."""

    models: MlpStack

    @cached_property
    def _buffers(self) -> dict[str, tuple[Tensor, Tensor]]:
        """For each weight, its rounded copy, which its gradient overwrites; and that gradient in float32."""
        weights = {name: self.models.tensors[name] for name, _ in self.models.layers}
        return {
            name: (torch.empty_like(value, dtype=torch.bfloat16), torch.empty_like(value))
            for name, value in weights.items()
        }

    def gradients(self, batch: Batch, loss: Loss) -> Tensors:
        tensors, layers = self.models.tensors, self.models.layers
        signals = [batch.inputs.flatten(2).bfloat16()]
        for weight, bias in layers:
            rounded = self._buffers[weight][0].copy_(tensors[weight])
            if weight != layers[-1][0]:
                signals.append(
                    torch.bmm(signals[-1], rounded.mT).add_(tensors[bias].bfloat16()[:, None]).relu_()
                )
        # With samples along the last axis, the loss fills a CPU's vectors however few the classes are.
        logits = torch.bmm(rounded, signals[-1].mT).float().add_(tensors[bias][..., None])
        error = logit_gradient(logits.mT, batch, loss).bfloat16()
        found = {}
        for weight, bias in reversed(layers):
            signal, (rounded, gradient) = signals.pop(), self._buffers[weight]
            below = torch.bmm(error, rounded) if signals else error
            found[bias] = error.sum(1).float()
            found[weight] = gradient.copy_(torch.bmm(error.mT, signal, out=rounded))
            if signals:
                error = torch.ops.aten.threshold_backward.grad_input(below, signal, 0, grad_input=below)
        return dict(reversed(found.items()))
