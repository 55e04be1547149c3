"""A learner turns training sets into responses. Importing this needs no torch.

To add one, subclass `Learner` in a file of its own and register it in `learners.py`. The runner, Ray,
resuming, growth and `--dry-run` then serve it like any other.
"""

import platform
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..data.preparation import StudyData
from ..errors import UserError
from ..progress import SILENT, Progress
from ..seeds import generator
from ..study.surrogates import SurrogateStudy
from ..study.training import BLOCK, Precision
from ..study.unlearning import COVERED, snapshot_epoch
from ..study.verdict import reference_size
from ..tasks.base import Task
from .guide.influence import PILOTS, Effects, Pilot, Sources, effects
from .training.setup import Group, Trained, Weights, weights_of
from .unlearning.outcome import Outcome, Strength, unlearning_warnings

__all__ = ["Group", "Learner", "Outcome", "Request", "Strength", "Trained", "Weights", "unlearning_warnings"]


class MismatchedWeights(UserError):
    """A saved model has other tensors than the study's."""


@dataclass(frozen=True)
class Request:
    """What to unlearn, how, and what to ask afterwards. Samples are given as rows of the data set."""

    method: str
    etas: tuple[float, ...]
    rate: float | None
    forget: Ints
    """D_u, or a part of it."""
    probes: Ints
    prefix: int
    """The honest endpoint (η = 1) answers all `probes`; each other η above 0, only this many."""
    skips: bool = False
    """Whether each model unlearns only its own random part of `forget`: see `Learner.unlearn_parts`."""
    relearn: int = 0
    """How many of the probes the honest endpoint answers again after relearning, if the learner has that."""


@dataclass(frozen=True)
class Learner(ABC):
    """It is copied to each worker, and touches no disk, so its work can be done anywhere, and twice.

    A model's result depends on its seeds (`Group.seeds`) and rows alone, never on its companions.
    `progress` advances by one for each model.
    """

    checkpointed: ClassVar[bool] = True
    """If not, its weights may hold any objects: they never leave the call that trained them."""
    single_core: ClassVar[bool] = False
    """Whether a call keeps only one core busy, so that a machine should run one on each."""

    study: SurrogateStudy
    data: StudyData
    device: str = "auto"
    """`auto` is settled on the machine that does the work."""

    @property
    def task(self) -> Task:
        return self.data.dataset.task

    @abstractmethod
    def train(self, group: Group, progress: Progress) -> Trained: ...

    @abstractmethod
    def respond(self, group: Group, weights: Weights, probes: Ints) -> Outcome:
        """The trained models as they are."""

    @abstractmethod
    def unlearn(
        self, group: Group, weights: Weights, request: Request, progress: Progress
    ) -> dict[float, Outcome]:
        """By η: 1, and each other of the request's above 0."""

    def unlearn_parts(self, group: Group, weights: Weights, request: Request, progress: Progress) -> Outcome:
        """The honest procedure, on each model's `covered` rows. Override it to do a group's at once."""
        outcomes = []
        for at, covered in enumerate(self.covered(group, request.forget)):
            one, own = slice(at, at + 1), replace(request, forget=request.forget[covered])
            outcomes.append(self.unlearn(group.part(one), weights_of(weights, one), own, progress)[1.0])
        return Outcome.joined(outcomes)

    def covered(self, group: Group, forget: Ints) -> Bools:
        """G × `forget`: the rows that an owner who skips people does unlearn, drawn anew for each model."""
        whose = self.data.split.whose(forget)
        turns = [
            generator(seed, "covered").permutation(whose.max() + 1) for seed in group.seeds(self.study.seed)
        ]
        return np.array(turns)[:, whose] < snapshot_epoch(COVERED, int(whose.max()) + 1)

    def respond_saved(self, path: Path, rows: Ints) -> Floats:
        """The responses of one deployed model, from its weights in a file or folder that is no pickle."""
        raise UserError(
            "This study's models have no weights file that is safe to read. Query the model with "
            "`unlearn-audit ask PLAN --function FILE.py:NAME`, and give its output as --responses."
        )

    def save_endpoint(
        self, group: Group, weights: Weights, request: Request, eta: float, place: int, folder: Path
    ) -> Floats:
        """Write the model at this `place` in the group as it is at η, and give its responses."""
        raise NotImplementedError

    def check(self) -> int:
        """Fail now if the device, the model or a method is unusable; else say how many models suit a call."""
        return BLOCK

    def precision(self) -> Precision:
        """What `train.precision = "auto"` means on this machine's CPU."""
        return "float32"

    def settled(self, recorded: Precision = "auto") -> Self:
        """With one precision for all of a study's models on CPUs: that of those which it has, if any."""
        train = self.study.train
        if train.precision != "auto" or (recorded == "auto" and self.on_gpu()):
            return self
        train = train.model_copy(update={"precision": self.precision() if recorded == "auto" else recorded})
        return replace(self, study=self.study.model_copy(update={"train": train}))

    def pilots(self) -> Group | None:
        """The models that `calibrate` needs for `unlearn.strength = "auto"`, if it needs any."""
        return None

    def calibrate(self, method: str, pilots: Weights | None) -> Strength:
        return Strength(None)

    def guide_pilots(self, progress: Progress) -> list[Pilot]:
        """`guide_group`, trained, with each model's gradients; none where the learner has no guide."""
        return []

    def guide(self, sources: Sources) -> Iterator[Effects]:
        """Override this in place of `guide_pilots` for a guide that does not come from gradients."""
        return effects(self.guide_pilots(SILENT), sources)

    def extra_inputs(self) -> str:
        """A hash of what its models see beyond the data's fingerprint. It enters the checkpoints' keys."""
        return ""

    def hardware(self) -> str:
        return platform.machine()

    def on_gpu(self) -> bool:
        return False

    def stacks(self) -> bool:
        """Whether a group takes less time than its models would in turn, so a dry run must time it whole."""
        return False

    def model_bytes(self) -> int:
        """About the most memory that one model of a group takes, where that matters."""
        return 0

    def guide_group(self, count: int = PILOTS) -> Group:
        """Trained like the surrogates, but on memberships of their own."""
        return Group(range(count), list(self.data.training_rows(range(count), pilot=True)), "guide")

    def group(self, models: range, references: bool = False) -> Group:
        """Some of the surrogates, or of the near-full-size models that verdicts are judged against."""
        if not references:
            return Group(models, list(self.data.training_rows(models)))
        split = self.data.split
        orders = (
            generator(self.study.seed, "reference", model).permutation(split.retained) for model in models
        )
        size = reference_size(len(split.retained))
        return Group(models, [np.append(order[:size], split.forget) for order in orders], "reference")
