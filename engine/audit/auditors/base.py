"""What an auditor must do. Counting, decoys, intervals and q-values work from its scores alone."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...arrays import Bools, Floats, Ints
from ..blocks import Fold
from ..guide import Effects, Prediction
from ..queries import Queries

Score = Floats | tuple[Floats, Floats | float]
"""Positive for "member". A pair stands for its difference, and saves a pass over the array."""


class Explained(NamedTuple):
    """Centred scores, C secrets × test models, and the guide's. The arrays are the caller's to change."""

    score: Floats
    predicted: Floats
    """The score of the responses that the guide predicts from all the secrets' bits."""
    own: Floats
    """C: how far that goes with each secret's own bit."""


class Auditor(ABC):
    """One is made for each endpoint and protocol, and then scores many batches of secrets, in threads."""

    name: str
    about = ""
    """Completes "It …", on a page."""
    needs_guide = False
    among_few = True
    """Whether `auto` tries it where the secrets are few, and each rival costs power."""
    explains = False
    """Whether it has `explained`, and so gets the stronger test of `residuals.py`."""

    def __init__(
        self, responses: Floats, queries: Queries, folds: list[Fold], effects: Effects | None = None
    ) -> None:
        self.responses, self.queries, self.folds, self.effects = responses, queries, folds, effects

    def applies(self) -> bool:
        """Whether it can work with these queries."""
        return True

    @abstractmethod
    def scores(self, fold: int, secrets: Ints, known: Bools, budgets: Sequence[int]) -> Iterator[Score]:
        """C secrets × the fold's test models, for each query set and, within it, each budget.

        `known` is the membership of the fold's other models, × C; for a
        decoy, `secrets` names the secret that it was made from. An array may be reused for the next.
        """

    def explained(
        self, fold: int, secrets: Ints, budgets: Sequence[int], predicted: Prediction | None
    ) -> Iterator[Explained]:
        """`scores` that are linear in the responses and read no membership bit, beside the guide's."""
        raise NotImplementedError
