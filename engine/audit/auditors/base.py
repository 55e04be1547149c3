"""What an auditor must do. Counting, decoys, intervals and q-values work from its scores alone."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import ClassVar

import numpy as np
from scipy.linalg.blas import sger

from ...arrays import Bools, Floats, Ints
from ..blocks import Fold
from ..guide import Effects
from ..queries import Queries


class Auditor(ABC):
    """One is made for each endpoint and protocol, and then scores many batches of secrets, in threads."""

    name: ClassVar[str]

    def __init__(
        self, responses: Floats, queries: Queries, folds: list[Fold], effects: Effects | None = None
    ) -> None:
        self.responses, self.queries, self.folds, self.effects = responses, queries, folds, effects

    def applies(self) -> bool:
        """Whether it can work with these queries."""
        return True

    @abstractmethod
    def scores(self, fold: int, secrets: Ints, known: Bools, budgets: Sequence[int]) -> Iterator[Floats]:
        """C secrets × the fold's test models, for each query set and, within it, each budget.

        A positive score says "member". `known` is the membership of the fold's other models, × C; for a
        decoy, `secrets` names the secret that it was made from. An array may be reused for the next.
        """


def linear_scores(
    weights: Floats, responses: Floats, own: Floats, budgets: Sequence[int]
) -> Iterator[Floats]:
    """C × m at each budget: the terms of the K own queries, then weight × response of the shared ones.

    `own` is K × C × m and already summed along K. `weights` is (T − K) × C and `responses` (T − K) × m.
    """
    total, done = np.zeros((weights.shape[1], responses.shape[1]), np.float32), 0
    for budget in budgets:
        shared = max(budget - len(own), 0)
        if shared == done + 1:
            # In place, and rounded as the product below is.
            sger(1, responses[done], weights[done], a=total.T, overwrite_a=True)
        elif shared > done:
            np.matmul(weights[:shared].T, responses[:shared], out=total)
        done = shared
        yield total + own[min(budget, len(own)) - 1] if len(own) else total
