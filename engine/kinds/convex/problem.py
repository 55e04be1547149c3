"""A convex study's samples, in their roles."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Bools, Floats, Ints, Strings
from ...seeds import generator
from .losses import LOSSES
from .plane import lift
from .samples import Samples


@dataclass(frozen=True)
class Space:
    """What turns inputs into a model's features."""

    classes: tuple[str, ...]
    loss: str
    plane: bool
    """Whether inputs are points, which φ lifts; else they are encoded columns, which get a constant."""

    def samples(self, inputs: Floats, labels: Ints) -> Samples:
        features = lift(inputs) if self.plane else np.column_stack([inputs, np.ones(len(inputs))])
        if self.loss == "one_vs_rest":
            # Row by row, so that leaving a sample out changes no other.
            features /= np.linalg.norm(features, axis=1, keepdims=True)
        return Samples(features, labels, len(self.classes), LOSSES[self.loss])


@dataclass(frozen=True)
class Rows:
    """Samples as the user knows them."""

    ids: Strings
    inputs: Floats
    """N × 2 points, or N × D encoded columns, in float64."""
    labels: Ints

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: Ints | Bools | slice) -> "Rows":
        return Rows(self.ids[rows], self.inputs[rows], self.labels[rows])


@dataclass(frozen=True)
class Problem:
    space: Space
    training: Rows
    forget: Bools
    targets: Ints
    """The retained rows that are refitted, ascending."""
    pools: dict[str, Rows]
    """By protocol. The audit's T queries are a pool's first T."""
    seed: int

    @property
    def samples(self) -> Samples:
        return self.space.samples(self.training.inputs, self.training.labels)

    def queries(self, protocol: str, budget: int, repeat: int = 0) -> Samples:
        """The audit's queries or, for `repeat` above 0, another draw of as many from the same pool."""
        pool = self.pools[protocol]
        if repeat:
            pool = pool[generator(self.seed, "query set", repeat).permutation(len(pool))]
        return self.space.samples(pool.inputs[:budget], pool.labels[:budget])


def draw_forget(labels: Ints, size: int, balanced: bool, rng: np.random.Generator) -> Bools:
    """`size` rows at random. A balanced draw takes the classes in turn, and a class's last sample last."""
    order = rng.permutation(len(labels))
    if balanced:
        turn = np.empty(len(labels))
        for label in np.unique(labels):
            rows = order[labels[order] == label]
            turn[rows] = np.append(np.arange(len(rows) - 1), np.inf)
        order = order[np.argsort(turn[order], kind="stable")]
    return np.isin(np.arange(len(labels)), order[:size])
