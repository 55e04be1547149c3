"""The GPU's path for ReLU MLPs under SGD: bfloat16 products, and the update inside the last of them."""

from collections.abc import Iterable
from functools import cache

import torch
from torch import Tensor

from ..study.training import ModelSettings
from .architectures import Architecture
from .descent import Descent
from .feed import Batch, Feed
from .fused_layer import FusedLayer, aligned
from .mlp_stack import MlpStack
from .stack import Loss, label_loss, logit_gradient
from .update import Rule, Update

TOLERANCE = 0.15
"""On the relative error of a step. bfloat16 gives a few percent, as some ReLUs flip; a fault gives 1."""


class FusedNetwork:
    def __init__(self, models: MlpStack, rule: Rule) -> None:
        self.rule, self.classes = rule, models.architecture.classes
        self.layers = [
            FusedLayer(
                models.tensors[weight],
                models.tensors[bias],
                (rule.mask[weight], rule.mask[bias]) if rule.mask else None,
            )
            for weight, bias in models.layers
        ]
        self._padding: dict[tuple[str, int], Tensor] = {}

    def step(self, batch: Batch, loss: Loss, rate: float) -> None:
        signals = [self._narrowed("inputs", batch.inputs.flatten(2))]
        for layer in self.layers:
            signals.append(layer.forward(signals[-1], hidden=layer is not self.layers[-1]))
        error = self._narrowed("error", logit_gradient(signals.pop()[..., : self.classes], batch, loss))
        for layer in reversed(self.layers):
            signal = signals.pop()
            below = layer.backward(signal, error) if signals else error
            layer.update(signal, error, self.rule, rate)
            error = below

    def _narrowed(self, purpose: str, values: Tensor) -> Tensor:
        """`values` in bfloat16, in a buffer whose columns past them are zero."""
        models, batch, width = values.shape
        if (purpose, batch) not in self._padding:
            self._padding[purpose, batch] = values.new_zeros((models, batch, aligned(width))).bfloat16()
        buffer = self._padding[purpose, batch]
        buffer[..., :width] = values
        return buffer


class FusedDescent(Descent):
    def __init__(self, models: MlpStack, feed: Feed, rule: Rule, purpose: str) -> None:
        super().__init__(models, feed, rule, purpose)
        check_kernels(models.device)
        self.network = FusedNetwork(models, rule)

    def run(self, batches: Iterable[Batch], loss: Loss, rate: float) -> None:
        for layer in self.network.layers:
            layer.read()
        super().run(batches, loss, rate)
        for layer in self.network.layers:
            layer.write()

    def step(self, batch: Batch, loss: Loss, rate: float) -> None:
        self.network.step(batch, loss, rate)

    def state(self) -> list[Tensor]:
        return [value for layer in self.network.layers for value in layer.state()]


@cache
def check_kernels(device: torch.device) -> None:
    """Raise unless the kernels build on this machine, and take the plain path's step."""
    plain = MlpStack(Architecture(ModelSettings(hidden=(128,)), (128,), 100), (0, 1), device)
    start, fused, rule = plain.copy(), plain.copy(), Rule(epochs=1)
    inputs = torch.randn((2, 128, 128), generator=torch.Generator().manual_seed(0)).to(device)
    labels = inputs[..., :100].argmax(2)
    batch = Batch(labels, inputs, labels, torch.full(labels.shape, 1 / 128, device=device))
    Update(plain.parameters, rule).apply(list(plain.gradients(batch, label_loss).values()), 0.1)
    network = FusedNetwork(fused, rule)
    for layer in network.layers:
        layer.read()
    network.step(batch, label_loss, 0.1)
    for layer in network.layers:
        layer.write()
    for name, wanted in plain.tensors.items():
        error = float((fused.tensors[name] - wanted).norm() / (wanted - start.tensors[name]).norm())
        if not error < TOLERANCE:
            raise ArithmeticError(f"its step differs from the plain one by {error:.0%}")
