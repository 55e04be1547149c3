"""What was measured at an endpoint, and what to warn of. Importing this needs no torch."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...arrays import Floats, Ints
from ...tasks.base import ACCURACY, Utility

MEASURED = ("forget", "retained", "validation")
RETAINED_SAMPLE = 1_024
"""Of each model's retained rows, for its utility and loss on them."""
VALIDATION_SAMPLE = 5_000
RUINOUS_DROP = 0.05
"""Of the utility on validation samples."""
LOSS_RISE_PER_DROP = 5
"""Where there is no utility, a rise of the validation loss by 5% counts as a point of it."""
LARGEST_RESPONSE = 1e12
"""Well short of where the audit's sums of squares overflow."""
IDLE_SHARE = 0.1
"""Unlearning did nothing if it took the loss on D_u less than this share of the way to its target."""


@dataclass(frozen=True)
class Outcome:
    """G models at one endpoint. Every array is float32, with a row a model."""

    responses: Floats
    """G × P."""
    forget_utility: Floats
    retained_utility: Floats
    """On a sample of the model's own retained rows."""
    validation_utility: Floats
    forget_loss: Floats
    unseen_loss: Floats
    """On validation samples, weighted to D_u's mix of labels."""
    retained_loss: Floats
    """On the sample of retained rows, weighted likewise."""
    untrained_loss: Floats | None = None
    """On validation samples before any training, for a model that has no utility (it is NaN)."""
    relearned: Floats | None = None
    """Responses to the first probes after more training on retained rows: see `Request.relearn`."""
    seconds: float | None = None
    """That all G models took to reach this endpoint, without answering or any other η. No array holds it."""

    @classmethod
    def joined(cls, parts: Sequence["Outcome"]) -> "Outcome":
        names = parts[0].arrays()
        arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
        return cls(**arrays, seconds=sum(part.seconds or 0.0 for part in parts) or None)

    def arrays(self) -> dict[str, Floats]:
        return {name: array for name, array in vars(self).items() if isinstance(array, np.ndarray)}

    @property
    def has_utility(self) -> bool:
        return self.untrained_loss is None

    @property
    def diverged(self) -> bool:
        return not (np.abs(self.responses) < LARGEST_RESPONSE).all()

    def harm(self, before: "Outcome") -> float:
        """The validation utility lost since `before`, or what the rise in validation loss counts as."""
        if self.has_utility:
            return float(before.validation_utility.mean() - self.validation_utility.mean())
        return float(self.unseen_loss.mean() / before.unseen_loss.mean() - 1) / LOSS_RISE_PER_DROP

    def utility_change(self, before: "Outcome", utility: Utility) -> tuple[str, str]:
        """For a message: what `harm` measures, and its "from … to …"."""
        name, field = (utility.title, "validation_utility") if self.has_utility else ("loss", "unseen_loss")
        start, end = (getattr(outcome, field).mean() for outcome in (before, self))
        return f"validation {name}", f"from {start:.3f} to {end:.3f}"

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


def unlearning_warnings(
    method: str,
    trained: Outcome,
    honest: Outcome,
    strength: Strength | None = None,
    utility: Utility = ACCURACY,
) -> tuple[str, ...]:
    """Whether honest unlearning did nothing, or ruined the models. Their responses are not read."""
    if method == "retrain":
        idle = "The forget set had little effect on these models, so an audit has little to detect."
        causes = strength.notes if strength else ()
        ruinous = " ".join(causes) or "The models need the forget set, as when few other samples are like it."
    elif strength and strength.rate is None:
        idle, ruinous = (f"Make the method's own code {how}." for how in ("stronger", "gentler"))
    else:
        idle, ruinous = "Raise unlearn.strength or unlearn.epochs.", "Lower unlearn.strength."
    found = []
    before, after = trained.forget_loss.mean(), honest.forget_loss.mean()
    target = trained.forgetting_target()
    if after - before < IDLE_SHARE * abs(target - before):
        also = (
            f", and {utility.title} on it from {trained.forget_utility.mean():.3f} to "
            f"{honest.forget_utility.mean():.3f}"
        )
        found.append(
            f"{method} did nothing, or too little to count: the loss on the forget set went from "
            f"{before:.3g} to {after:.3g}, against a target of {target:.3g}{also * trained.has_utility}. "
            + idle
        )
    if honest.harm(trained) > RUINOUS_DROP:
        measure, change = honest.utility_change(trained, utility)
        did = "gave worse models" if method == "retrain" else "ruined the model"
        found.append(
            f"{method} {did}: {measure} {'fell' if trained.has_utility else 'rose'} {change}. {ruinous}"
        )
    return tuple(found)


def spread(rows: Ints, most: int) -> Ints:
    """Evenly spaced rows, since a file may be sorted by class."""
    return rows if len(rows) <= most else rows[np.arange(most) * len(rows) // most]


def strata_weights(strata: Ints, like: Ints) -> Floats:
    """Weights that sum to 1 and give the `strata` their shares in `like`, as far as they can."""
    weights = np.bincount(like, minlength=strata.max() + 1)[strata] / np.bincount(strata)[strata]
    if not weights.any():
        weights = np.ones(len(strata))
    return (weights / weights.sum()).astype(np.float32)
