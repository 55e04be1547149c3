"""What a task must say. To add one, subclass `Task` or `Supervised` in a file, and list it in `known.py`.

A model says one of three things about a sample:

- its *prediction* is its own output, such as a row of class probabilities;
- its *answer* is one number that sets the prediction against the label, as `ask` writes it;
- its *response* is the answer on the scale that audits use. Training on the sample raises it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Literal, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from ..arrays import Bools, Floats, Ints, Strings
from ..errors import UserError, suggest
from .imports import ImportedArrays

Labels = NDArray[Any]
"""Indices into the data's classes, or the numbers themselves where it has none."""
Tensor = Any
"""Torch's. A task calls only its methods, and so needs no torch."""
Family = Literal["linear", "forest", "boosted", "network", "constant"]
Refuse = Callable[[Bools, str], None]
"""Raises at the first value that is marked, with its place in the file and this problem."""

FLOOR = 0.1
"""Added to a probability before its logarithm is taken, so that answers near 0 add little noise."""
UNSAFE = "so this study cannot show that anything is safe"
CHANCE_Z = 2.0
"""A model counts as better than chance when it is this many standard errors above it."""


class Utility(NamedTuple):
    """How good a model is: a mean over samples, at most 1."""

    key: str
    """Ends the names of its columns, as in `validation_accuracy`."""
    title: str
    lowest: float

    @property
    def heading(self) -> str:
        return self.title[0].upper() + self.title[1:]

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(f"{role}_{self.key}" for role in ("validation", "retained", "forget"))


ACCURACY = Utility("accuracy", "accuracy", 0)


@dataclass(frozen=True)
class Health:
    failed: tuple[str, ...] = ()
    """For each check that failed, what was found and what to do."""
    warnings: tuple[str, ...] = ()


class Reading(NamedTuple):
    responses: Floats
    answers: Floats
    decimals: int | None = None
    """Those that probabilities came in. Other models' must then be rounded alike."""


class ReplyReader(Protocol):
    """Turns what a deployed model says into answers."""

    def checked(self, replies: list[Any], samples: list[str]) -> list[Any]:
        """One batch's replies as plain JSON values, or a `UserError` that names a wrong one."""

    def responses(self, replies: list[Any], samples: list[str]) -> tuple[Floats, str]:
        """The answers in all the checked replies, and a sentence on how they were read."""

    def check_meaning(self, replies: list[Any], samples: list[str]) -> None:
        """Refuse replies about ordinary rows that plainly mean something else than they are read as."""


@dataclass(frozen=True)
class Task(ABC):
    """Its fields are stored with its name, wherever responses or queries are."""

    name: ClassVar[str]
    response_is: ClassVar[str]
    """Completes "A response is …"."""
    response_title: ClassVar[str]
    """For an axis."""
    scales: ClassVar[tuple[str, ...]]
    """What a file of responses may hold. The last is the answer."""
    canary_scales: ClassVar[tuple[str, ...]] = ()
    """What it may also hold for canaries, though no surrogate's response is like it."""
    canary_options: ClassVar[tuple[str, ...]]
    """How `canary new` is told of it."""
    utility: ClassVar[Utility] = ACCURACY
    has_classes: ClassVar[bool] = False
    """If not, labels are numbers, and no setting, defence or method that needs classes applies."""
    has_cells: ClassVar[bool] = False
    """Whether a model reads typed cells or pixels, of which a study can make near copies."""

    limit: float | None = None
    """The surrogates' responses were clipped to ± this, so any that are compared with them must be too."""
    spread: float = 1.0
    """The unit of the answers."""

    def __post_init__(self) -> None:
        if not (0 < self.spread < np.inf and (self.limit is None or self.limit > 0)):
            raise ValueError("a task's spread and limit are above 0")

    @abstractmethod
    def loss(self, responses: Floats) -> Floats: ...

    @abstractmethod
    def score(self, answers: Floats) -> Floats:
        """What canaries add up. Training on a sample raises it."""

    @abstractmethod
    def read(self, values: Floats, scale: str, labels: Strings | None, refuse: Refuse) -> Reading:
        """A file's values on one of the `scales`. `labels` are as they were written, where they are known."""

    @abstractmethod
    def reader(self, labels: dict[str, str], known: tuple[str, ...], given: tuple[str, ...]) -> ReplyReader:
        """For queries with these labels. `known` are the data's classes, and `given` the user's order."""

    @abstractmethod
    def in_words(self, responses: Floats) -> tuple[str, str]:
        """For a sentence on many models' responses to one sample: what is measured, and its mean."""

    def scale_of(self, replies: list[Any]) -> str:
        """Of the answers in these checked replies."""
        return self.scales[-1]

    def require_alike(self, after: Floats, before: Floats) -> None:
        """Refuse two days' answers that cannot be compared."""
        return

    def stored(self) -> dict[str, Any]:
        return {"name": self.name, **asdict(self)}

    def fitted(self, labels: Labels) -> Self:
        """With whatever it takes from the labels of samples that no model is trained on."""
        return self

    def labels_of(self, written: Strings) -> Labels:
        return np.unique(written, return_inverse=True)[1]

    def strata(self, labels: Labels) -> Ints:
        """Groups of samples whose labels are alike, numbered from 0."""
        return labels

    def confidence(self, answers: Floats, ordinary: Bools) -> Floats:
        """For the deletion check: a score that training on a sample raises, from models × samples answers.

        The last model is the deployed one. The `ordinary` samples can serve to put the models on one scale.
        """
        return self.score(answers)

    def clip(self, responses: Floats) -> Floats:
        return responses if self.limit is None else responses.clip(-self.limit, self.limit)

    def at_resolution(self, responses: Floats) -> Self:
        """With the limit that suits models which respond like this."""
        return self

    def evident_scale(self, values: Floats, typical: Floats | None, file: str) -> str:
        """Of a column called `response`. `typical` holds like models' responses to the same queries."""
        if len(self.scales) > 1:
            names = " or ".join(map(repr, self.scales))
            raise UserError(f"{file} does not say what a response is. Call its column {names}.")
        return self.scales[0]

    def informed(self, answers: Floats, labels: Labels) -> Floats:
        """What a model's answers say beyond the nearest reply that ignores the input."""
        return np.asarray(answers - answers.mean())

    def health(self, models: Sequence[tuple[Floats, Labels]], utility: tuple[float, Labels] | None) -> Health:
        """Whether most of some models beat a constant, from each one's responses to unseen samples.

        `utility` is the models' mean on samples with the labels given beside it.
        """
        return Health()

    def imported(self, given: ImportedArrays, kind: str | None) -> tuple[Self, ImportedArrays]:
        """An import's arrays, which the user says are of this `kind`, with responses in them."""
        self.require_kind(kind, ())
        return self, given

    def require_kind(self, kind: str | None, kinds: Sequence[str]) -> None:
        if kind is not None and kind not in kinds:
            remedy = suggest(kind, kinds) if kinds else "Leave out --responses."
            raise UserError(f"The task is {self.name}, whose responses cannot be read from {kind}. {remedy}")


@dataclass(frozen=True)
class Supervised(Task):
    """A task whose models predict a label, and so can be estimators or networks."""

    has_cells = True
    predicts_by: ClassVar[str]
    """The method of an estimator that gives its predictions."""

    @abstractmethod
    def estimator(self, family: Family) -> Callable[..., Any]:
        """scikit-learn's class. Import it here, as every command loads the tasks and few need that."""

    @abstractmethod
    def unfit(self, estimator: object) -> str | None:
        """Why a user's estimator cannot serve and what to do, to follow "which"."""

    @abstractmethod
    def predictions(self, given: Floats, count: int, estimator: Any, classes: list[Any], name: str) -> Floats:
        """What `predicts_by` gave for `count` rows, checked. `classes` are as `fit` was given them."""

    @abstractmethod
    def answers(self, predictions: Floats, labels: Labels) -> Floats: ...

    @abstractmethod
    def measure(self, predictions: Floats, labels: Labels) -> tuple[Floats, Floats | Bools, Floats]:
        """An estimator's response, utility and loss on each sample."""

    def for_estimators(self) -> Self:
        """With a limit, if an estimator's response can be infinite."""
        return self

    @abstractmethod
    def targets(self, labels: Labels) -> Labels:
        """What a network is trained to give, in the type that torch takes."""

    @abstractmethod
    def network_loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """G × B losses, from G × B × C outputs and G × B targets."""

    @abstractmethod
    def network_responses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """G × B, from G × C × B outputs."""

    @abstractmethod
    def network_utility(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """Likewise."""

    @abstractmethod
    def loss_slopes(self, responses: Floats) -> tuple[Floats, Floats]:
        """For a guide: how fast the loss falls as the response rises, and its second derivative."""

    @abstractmethod
    def output_slopes(self, outputs: Floats, targets: Labels, network: Any) -> tuple[Floats, Floats]:
        """For a guide: the responses of scikit-learn's `network`, and their gradients in its outputs."""

    @abstractmethod
    def leaf_votes(self, targets: Labels) -> tuple[Ints, Floats]:
        """For a guide: which of a leaf's values each sample counts towards, and with how much."""

    @abstractmethod
    def leaf_slopes(self, values: Floats, votes: Floats) -> Floats:
        """For a guide: how fast the response rises with a forest's mean of that value."""
