"""The GPU's path for ReLU MLPs under SGD: bfloat16 products, and the update inside the last of them."""

from collections.abc import Iterable

from torch import Tensor

from .descent import Descent
from .feed import Batch, Feed
from .fused_layer import FusedLayer, aligned
from .mlp_stack import MlpStack
from .stack import Loss, logit_gradient
from .update import Rule


class FusedDescent(Descent):
    def __init__(self, models: MlpStack, feed: Feed, rule: Rule, purpose: str) -> None:
        super().__init__(models, feed, rule, purpose)
        self.layers = [
            FusedLayer(
                models.tensors[weight],
                models.tensors[bias],
                (rule.mask[weight], rule.mask[bias]) if rule.mask else None,
            )
            for weight, bias in models.layers
        ]
        self._buffers: dict[tuple[str, int], Tensor] = {}

    def run(self, batches: Iterable[Batch], loss: Loss, rate: float) -> None:
        for layer in self.layers:
            layer.read()
        super().run(batches, loss, rate)
        for layer in self.layers:
            layer.write()

    def step(self, batch: Batch, loss: Loss, rate: float) -> None:
        signals = [self._narrowed("inputs", batch.inputs.flatten(2))]
        for layer in self.layers:
            signals.append(layer.forward(signals[-1], hidden=layer is not self.layers[-1]))
        logits = signals.pop()[..., : self.feed.classes]
        error = self._narrowed("error", logit_gradient(logits, batch, loss))
        for layer in reversed(self.layers):
            signal = signals.pop()
            below = layer.backward(signal, error) if signals else error
            layer.update(signal, error, self.rule, rate)
            error = below

    def state(self) -> list[Tensor]:
        return [value for layer in self.layers for value in layer.state()]

    def _narrowed(self, purpose: str, values: Tensor) -> Tensor:
        """`values` in bfloat16, in a buffer whose columns past them are zero."""
        models, batch, width = values.shape
        if (purpose, batch) not in self._buffers:
            self._buffers[purpose, batch] = values.new_zeros((models, batch, aligned(width))).bfloat16()
        buffer = self._buffers[purpose, batch]
        buffer[..., :width] = values
        return buffer
