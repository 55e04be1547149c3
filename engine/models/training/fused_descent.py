"""The GPU's path for ReLU MLPs under SGD: bfloat16 products, and the update inside the last of them."""

from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad

from .descent import Descent, Rule
from .feed import Batch, Feed
from .mlp_kernels import layer_product, layer_update
from .mlp_stack import MlpStack
from .stack import Loss, logit_gradient

ALIGNMENT = 64


@dataclass(frozen=True)
class Tiling:
    rows: int
    columns: int
    step: int
    warps: int
    stages: int

    def options(self, rows: int, columns: int) -> dict[str, int]:
        """For a result of `rows` × `columns`, both multiples of the alignment."""
        return {
            "ROWS": min(self.rows, rows & -rows),
            "COLUMNS": min(self.columns, columns & -columns),
            "STEP": self.step,
            "num_warps": self.warps,
            "num_stages": self.stages,
        }


# Fixed rather than tuned at run time, which would make results depend on a timing.
FORWARD = Tiling(128, 128, 64, 4, 3)
BACKWARD = Tiling(128, 128, 64, 4, 3)
UPDATE = Tiling(64, 64, 64, 4, 3)


def aligned(width: int) -> int:
    return width + -width % ALIGNMENT


def _padded(stacked: Tensor) -> Tensor:
    """Zeros up to the alignment. Under ReLU they stay zero, and change nothing."""
    return pad(stacked, [more for size in reversed(stacked.shape[1:]) for more in (0, -size % ALIGNMENT)])


class FusedLayer:
    """One layer of stacked MLPs in the form that the Triton kernels work on."""

    def __init__(self, weight: Tensor, bias: Tensor, masks: tuple[Tensor, Tensor] | None) -> None:
        self.weight, self.stack_bias = weight, bias
        self.models, self.outputs, self.inputs = len(weight), *map(aligned, weight.shape[1:])
        shape = (self.models, self.outputs, self.inputs)
        self.high = weight.new_empty(shape, dtype=torch.int16)
        self.low = torch.empty_like(self.high)
        self.velocity = weight.new_zeros(shape, dtype=torch.bfloat16)
        self.bias, self.bias_velocity = weight.new_zeros(shape[:2]), weight.new_zeros(shape[:2])
        self.masks = [_padded(mask.to(torch.int8)) for mask in masks] if masks else [None, None]

    def state(self) -> list[Tensor]:
        return [self.high, self.low, self.velocity, self.bias, self.bias_velocity]

    def read(self) -> None:
        """Take the stack's weights."""
        bits = _padded(self.weight).view(torch.int32)
        self.low.copy_(bits)
        self.high.copy_((bits + 0x8000).bitwise_right_shift_(16))
        self.bias.copy_(_padded(self.stack_bias))

    def write(self) -> None:
        """Give the weights back to the stack, to the last bit."""
        _, outputs, inputs = self.weight.shape
        bits = self.high.int().bitwise_left_shift_(16).add_(self.low)
        self.weight.copy_(bits.view(torch.float32)[:, :outputs, :inputs])
        self.stack_bias.copy_(self.bias[:, :outputs])

    def forward(self, signal: Tensor, hidden: bool) -> Tensor:
        """A hidden layer's output after ReLU, or else float32 logits."""
        out = signal.new_empty((*signal.shape[:2], self.outputs), dtype=None if hidden else torch.float32)
        return self._product(FORWARD, signal, self.bias, out, backward=False, relu=hidden)

    def backward(self, signal: Tensor, error: Tensor) -> Tensor:
        """The error of the layer below, whose output is `signal`."""
        return self._product(BACKWARD, error, signal, torch.empty_like(signal), backward=True, relu=False)

    def update(self, signal: Tensor, error: Tensor, rule: Rule, rate: float) -> None:
        options = UPDATE.options(self.outputs, self.inputs)
        layer_update[self.inputs // options["COLUMNS"], self.outputs // options["ROWS"], self.models](
            *(signal, error, self.high, self.low, self.velocity, self.masks[0]),
            *(self.bias, self.bias_velocity, self.masks[1]),
            *(signal.shape[1], float(rate), float(rule.momentum), float(rule.weight_decay)),
            *(self.outputs, self.inputs, rule.mask is not None),
            **options,
        )

    def _product(
        self, tiling: Tiling, signal: Tensor, extra: Tensor, out: Tensor, *, backward: bool, relu: bool
    ) -> Tensor:
        _, batch, width = out.shape
        options = tiling.options(aligned(batch), width)
        layer_product[-(-batch // options["ROWS"]), width // options["COLUMNS"], self.models](
            *(signal, self.high.view(torch.bfloat16), extra, out),
            *(batch, signal.shape[2], width, backward, relu),
            **options,
        )
        return out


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
