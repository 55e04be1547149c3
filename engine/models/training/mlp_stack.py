"""Many MLPs in one pass: each layer is one batched matrix product."""

from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor
from torch.nn import functional

from ..torch_flags import flag
from .architectures import ACTIVATIONS
from .feed import Batch
from .stack import Loss, Stack, Tensors, logit_gradient


class MlpStack(Stack):
    @property
    def layers(self) -> list[tuple[str, str]]:
        """The names of each layer's weight (G × out × in) and bias (G × out)."""
        return list(zip(self.trainable[::2], self.trainable[1::2], strict=True))

    def trace(self, tensors: Tensors, inputs: Tensor) -> list[tuple[Tensor, Tensor]]:
        """Each layer's input and its output before the activation, G × B × width."""
        activation = ACTIVATIONS[self.architecture.settings.activation]()
        trace: list[tuple[Tensor, Tensor]] = []
        for weight, bias in self.layers:
            # Samples lie along the last axis in memory, so that a CPU's vectors stay full in narrow layers.
            signal = activation(trace[-1][1]) if trace else inputs.flatten(2)
            trace.append((signal, torch.baddbmm(tensors[bias][..., None], tensors[weight], signal.mT).mT))
        return trace

    def activations(self, inputs: Tensor) -> list[Tensor]:
        """Each hidden layer's output and then the logits, G × B × width."""
        trace = self.trace(self.tensors, inputs)
        return [signal for signal, _ in trace[1:]] + [trace[-1][1]]

    def forward(self, tensors: Tensors, inputs: Tensor, draw: int | None = None) -> Tensor:
        return self.trace(tensors, inputs)[-1][1]

    def logits(self, inputs: Tensor) -> Tensor:
        shared = self.device.type == "cpu" and inputs.stride(0) == 0 and torch.backends.mkldnn.is_available()
        if shared and self.architecture.settings.activation == "relu":
            return self._shared_logits(inputs[0].flatten(1).float())
        with self._tensor_cores():
            return super().logits(inputs)

    def _shared_logits(self, inputs: Tensor) -> Tensor:
        """The first layers are one product, by oneDNN: on AMD's CPUs it is twice as fast as torch's MKL."""
        (weights, biases), *later = (
            (self.tensors[weight], self.tensors[bias]) for weight, bias in self.layers
        )
        first = functional.linear(weights.flatten(0, 1).to_mkldnn(), inputs).to_dense()
        signal = first.unflatten(0, biases.shape).add_(biases[..., None])
        for weights, biases in later:
            signal = torch.bmm(weights, signal.relu_()).add_(biases[..., None])
        return signal.mT

    def gradients(self, batch: Batch, loss: Loss, draw: int | None = None, autocast: bool = False) -> Tensors:
        with self._tensor_cores():
            if self.architecture.settings.activation == "relu" and not autocast:
                return self._relu_gradients(batch, loss)
            return super().gradients(batch, loss, draw, autocast)

    def _relu_gradients(self, batch: Batch, loss: Loss) -> Tensors:
        """Backpropagation written out, to work in place: autograd's copies crowd a CPU's cache."""
        tensors, layers = self.tensors, self.layers
        signals = [batch.inputs.flatten(2).mT]
        for depth, (weight, bias) in enumerate(layers, start=1):
            output = torch.bmm(tensors[weight], signals[-1]).add_(tensors[bias][..., None])
            signals.append(output.relu_() if depth < len(layers) else output)
        error = logit_gradient(signals.pop().mT, batch, loss).mT
        found = {}
        for weight, bias in reversed(layers):
            signal = signals.pop()
            found[bias], found[weight] = error.sum(2), torch.bmm(error, signal.mT)
            if signals:
                error = torch.bmm(tensors[weight].mT, error)
                torch.ops.aten.threshold_backward.grad_input(error, signal, 0, grad_input=error)
        return dict(reversed(found.items()))

    def _tensor_cores(self) -> AbstractContextManager[None]:
        """TensorFloat-32 products on a GPU, which torch's convolutions use by default."""
        matmul = torch.backends.cuda.matmul
        if self.device.type != "cuda":
            return nullcontext()
        if hasattr(matmul, "fp32_precision"):  # From torch 2.9. Once it is set, reading the old flag raises.
            return flag(matmul, "fp32_precision", "tf32")
        return flag(matmul, "allow_tf32", True)
