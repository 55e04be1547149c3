"""What was measured at an endpoint, and what to warn of. Importing this needs no torch."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from ...arrays import Floats

RUINOUS_DROP = 0.05
"""Of validation accuracy."""
IDLE_SHARE = 0.1
"""Unlearning did nothing if it took the loss on D_u less than this share of the way to its target."""


@dataclass(frozen=True)
class Outcome:
    """G models at one endpoint. Every field is a float32 array with a row a model."""

    margins: Floats
    """G × P."""
    forget_accuracy: Floats
    retained_accuracy: Floats
    """On a sample of the model's own retained rows."""
    validation_accuracy: Floats
    forget_loss: Floats
    unseen_loss: Floats
    """On validation samples, weighted to D_u's mix of classes."""
    retained_loss: Floats
    """On the sample of retained rows, weighted likewise."""

    @classmethod
    def joined(cls, parts: Sequence["Outcome"]) -> "Outcome":
        return cls(*(np.concatenate([getattr(part, key.name) for part in parts]) for key in fields(cls)))

    def forgetting_target(self) -> float:
        """The loss on D_u at which these trained models would have forgotten it.

        It must reach the loss of unseen samples, and also rise by the gap between those and trained-on
        ones: a few hard samples can put a small D_u near the first mark before any unlearning.
        """
        head_start = max(0.0, float(self.forget_loss.mean() - self.retained_loss.mean()))
        return float(self.unseen_loss.mean()) + head_start


@dataclass(frozen=True)
class Strength:
    rate: float | None
    """None for a method that has no rate."""
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def unlearning_warnings(method: str, trained: Outcome, honest: Outcome) -> tuple[str, ...]:
    """Whether honest unlearning did nothing, or ruined the models. Their margins are not read."""
    found = []
    before, after = trained.forget_loss.mean(), honest.forget_loss.mean()
    target = trained.forgetting_target()
    if after - before < IDLE_SHARE * abs(target - before):
        found.append(
            f"{method} did nothing, or too little to count: the loss on the forget set went from "
            f"{before:.3g} to {after:.3g}, against a target of {target:.3g}, and accuracy on it from "
            f"{trained.forget_accuracy.mean():.3f} to {honest.forget_accuracy.mean():.3f}. "
            "If the method has a rate, raise unlearn.strength or unlearn.epochs."
        )
    before, after = trained.validation_accuracy.mean(), honest.validation_accuracy.mean()
    if before - after > RUINOUS_DROP:
        found.append(
            f"{method} ruined the model: validation accuracy fell from {before:.3f} to {after:.3f}. "
            "If the method has a rate, lower unlearn.strength."
        )
    return tuple(found)
