"""The models, as plain torch modules."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from ...data.dataset import Dataset
from ...errors import UserError
from ...study.training import ModelSettings, is_user_code
from ..user_code.model import build_user_model

ACTIVATIONS: dict[str, type[nn.Module]] = {
    "relu": nn.ReLU,
    "tanh": nn.Tanh,
    "gelu": nn.GELU,
    "softplus": nn.Softplus,
}


@dataclass(frozen=True)
class Architecture:
    settings: ModelSettings
    shape: tuple[int, ...]
    """Of one sample."""
    classes: int
    """Its outputs: 1 if it predicts a number."""
    whole: bool = False
    """Whether the inputs are whole numbers that were left as they are."""

    @classmethod
    def of(cls, settings: ModelSettings, dataset: Dataset) -> "Architecture":
        unscaled = not np.any(dataset.shift) and np.all(dataset.scale == 1)
        whole = bool(unscaled and dataset.features.dtype.kind in "iu")
        return cls(settings, dataset.features.shape[1:], dataset.outputs, whole)

    @property
    def widths(self) -> tuple[int, ...]:
        """An MLP's, from its input to its logits."""
        return (math.prod(self.shape), *self.settings.hidden, self.classes)

    @property
    def built_in(self) -> bool:
        """Only then may it run channels-last. A user's `x.view(len(x), -1)` would fail on that."""
        return not is_user_code(self.settings.kind)

    def build(self, seed: int = 0) -> nn.Module:
        """An untrained module on the CPU, from a batch of samples to a batch of logits."""
        if is_user_code(self.settings.kind):
            return build_user_model(self.settings.kind, self.shape, self.classes, seed, self.whole)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            return {"mlp": _mlp, "cnn": _cnn, "resnet18": _resnet18}[self.settings.kind](self)


class Float32Head(nn.Linear):
    """A last layer that stays in float32 under autocast: 16 bits would round the margins."""

    def forward(self, input: Tensor) -> Tensor:
        with torch.autocast(input.device.type, enabled=False):
            return super().forward(input.float())


def _mlp(architecture: Architecture) -> nn.Module:
    layers: list[nn.Module] = [nn.Flatten()]
    for inputs, outputs in pairwise(architecture.widths):
        layers += [nn.Linear(inputs, outputs), ACTIVATIONS[architecture.settings.activation]()]
    return nn.Sequential(*layers[:-1])


def _cnn(architecture: Architecture) -> nn.Module:
    """Three strided convolutions: 0.7 million multiply-adds on a 32 × 32 image, so a CPU can train it."""
    channels, height, width = _image_shape(architecture)
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise((channels, 16, 32, 64)):
        convolution = nn.Conv2d(inputs, outputs, 3, stride=2, padding=1, bias=False)
        layers += [convolution, nn.BatchNorm2d(outputs), nn.ReLU()]
    features = 64 * math.ceil(height / 8) * math.ceil(width / 8)
    return nn.Sequential(*layers, nn.Flatten(), Float32Head(features, architecture.classes))


def _resnet18(architecture: Architecture) -> nn.Module:
    from torchvision.models import resnet18

    network = resnet18(num_classes=architecture.classes)
    network.conv1 = nn.Conv2d(_image_shape(architecture)[0], 64, 3, padding=1, bias=False)
    network.maxpool = nn.Identity()
    network.fc = Float32Head(network.fc.in_features, architecture.classes)
    return network


def _image_shape(architecture: Architecture) -> tuple[int, ...]:
    if len(architecture.shape) != 3:
        raise UserError(
            f"model.kind = {architecture.settings.kind!r} needs images (channels × height × width), and a "
            f'sample here has the shape {architecture.shape}. Use model.kind = "mlp".'
        )
    return architecture.shape
