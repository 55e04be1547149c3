"""A network's behavioural map F_Q (Eq. 7) in float64, and its Jacobian by forward-mode products."""

import warnings
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.func import functional_call, jvp

from ...arrays import Floats, Ints
from ...models.training.architectures import Architecture
from ...models.training.setup import Setup, Weights


class Behaviour:
    """Weights are flat vectors, as `flatten` gives them."""

    def __init__(self, setup: Setup, rows: Ints) -> None:
        self._module = Architecture.of(setup.model, setup.dataset).build().double().eval()
        self._shapes = {name: value.shape for name, value in self._module.named_parameters()}
        self._inputs = torch.tensor(setup.dataset.inputs(rows), dtype=torch.float64)
        self._labels = torch.tensor(setup.dataset.labels[rows], dtype=torch.int64)

    def flatten(self, weights: Weights) -> Floats:
        """G × P."""
        return np.hstack([weights[name].reshape(len(weights[name]), -1) for name in self._shapes]).astype(
            float
        )

    def respond(self, weights: Floats) -> Floats:
        """The true-class posteriors; T."""
        return self._posteriors(torch.from_numpy(weights)).numpy()

    def along(self, weights: Floats, direction: Floats) -> Floats:
        """Eq. 29: J_Q·δ with J_Q at `weights`, never forming J_Q; T."""
        with warnings.catch_warnings():
            # Forward mode loads its own rules with torch.jit.script, which torch has deprecated.
            warnings.filterwarnings("ignore", ".*torch.jit.script")
            return jvp(self._posteriors, (torch.from_numpy(weights),), (torch.from_numpy(direction),))[
                1
            ].numpy()

    def _posteriors(self, weights: Tensor) -> Tensor:
        pieces = weights.split([shape.numel() for shape in self._shapes.values()])
        named = {
            name: piece.view(shape) for (name, shape), piece in zip(self._shapes.items(), pieces, strict=True)
        }
        logits = functional_call(self._module, named, (self._inputs,))
        return logits.softmax(dim=1).gather(1, self._labels[:, None])[:, 0]


@dataclass(frozen=True)
class Reach:
    """One endpoint θ, as seen from the reference θ₀."""

    responses: Floats
    """F_Q(θ); T."""
    linear: Floats
    """J_Q·(θ − θ₀); T."""
    distance: float
    lipschitz: Floats
    """For the first 1…T queries: the fastest change of J_Q seen on the way, which is at most L_Q."""


def reach(behaviour: Behaviour, reference: Floats, endpoint: Floats, segments: int) -> Reach:
    step = endpoint - reference
    distance = float(np.linalg.norm(step))
    slopes = [behaviour.along(reference + share * step, step) for share in np.linspace(0, 1, segments + 1)]
    changes = np.array([np.sqrt(np.cumsum((after - before) ** 2)) for before, after in pairwise(slopes)])
    lipschitz = changes.max(axis=0) * segments / (distance**2 or 1)
    return Reach(behaviour.respond(endpoint), slopes[0], distance, lipschitz)
