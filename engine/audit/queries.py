"""Query sets, and the responses to them that a batch of secrets sees."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Bools, Floats, Ints
from .cube import Cube


@dataclass(frozen=True)
class Queries:
    """R orders of T probes: first the K that depend on the secret, then those that all share."""

    own: Ints
    """S × K; −1 where a secret has no such probe."""
    shared: Ints
    """R × (T − K)."""
    choose: Callable[[Ints], Ints] | None = None
    """Where the shared probes are learnt from data: the orders that the given models would pick."""

    @classmethod
    def for_all(cls, cube: Cube, orders: Ints) -> "Queries":
        """R × T probes, the same for every secret."""
        return cls(np.empty((len(cube.secrets.ids), 0), np.intp), orders)

    @property
    def repeats(self) -> int:
        return len(self.shared)

    @property
    def budget(self) -> int:
        return int(self.own.shape[1] + self.shared.shape[1])

    def of(self, secrets: Ints | slice) -> "Queries":
        return replace(self, own=self.own[secrets])

    def first(self, budget: int) -> "Queries":
        own = self.own[:, :budget]
        return replace(self, own=own, shared=self.shared[:, : budget - own.shape[1]])

    def shared_for(self, models: Ints) -> Ints:
        """The shared orders of an auditor who has seen only `models`."""
        return self.shared if self.choose is None else self.choose(models)[:, : self.shared.shape[1]]

    def asked(self, models: Ints) -> tuple[Ints, Ints]:
        """The U distinct shared probes, and each order (R × T) as rows of the K + U of `Responses`."""
        shared, count = self.shared_for(models), self.own.shape[1]
        probes, index = np.unique(shared, return_inverse=True)
        own = np.broadcast_to(np.arange(count), (len(shared), count))
        return probes, np.hstack([own, count + index.reshape(shared.shape)])

    def answered(self, responses: Floats) -> Bools:
        """For each secret, whether `responses` holds its own probes."""
        return np.asarray(((self.own >= 0) & (self.own < responses.shape[1])).all(1))


@dataclass(frozen=True)
class Responses:
    """Responses of m models, as each of C secrets sees them."""

    own: Floats
    """K × m × C."""
    shared: Floats
    """U × m × 1."""

    @staticmethod
    def of_own(responses: Floats, models: Ints, own: Ints) -> Floats:
        """Own probes that `responses` lacks are filled with another's: mask by `Queries.answered`."""
        return responses[models[None, :, None], own.T.clip(0, responses.shape[1] - 1)[:, None, :]]

    @staticmethod
    def of_shared(responses: Floats, models: Ints, shared: Ints) -> Floats:
        return responses[models[None, :, None], shared[:, None, None]]

    @classmethod
    def centred(
        cls, responses: Floats, models: Ints, own: Ints, shared: Ints
    ) -> tuple["Responses", "Responses"]:
        """The deviations from the mean over the models, and that mean."""
        both = centred(cls.of_own(responses, models, own)), centred(cls.of_shared(responses, models, shared))
        return cls(both[0][0], both[1][0]), cls(both[0][1], both[1][1])

    def squares(self) -> "Responses":
        return Responses(*(np.square(x).sum(1, keepdims=True) for x in (self.own, self.shared)))

    def rows(self) -> Floats:
        """A statistic over the models as one array that broadcasts to (K + U) × C."""
        own, shared = self.own[:, 0], self.shared[:, 0]
        return np.vstack([own, np.broadcast_to(shared, (len(shared), own.shape[1]))]) if len(own) else shared

    def sums(self, member: Floats) -> Floats:
        """(K + U) × C: the responses summed over each secret's members (`member` is m × C)."""
        shared = self.shared[:, :, 0] @ member
        return np.vstack([(self.own * member).sum(1), shared]) if len(self.own) else shared


def centred(responses: Floats) -> tuple[Floats, Floats]:
    """Along the middle axis. The mean is taken in float64, so that a constant query's deviations are 0."""
    mean = responses.mean(1, keepdims=True, dtype=np.float64).astype(np.float32)
    return responses - mean, mean


def running_totals(terms: Floats, orders: Ints, budgets: Sequence[int]) -> Floats:
    """B × R × C: the rows of `terms` summed over the first `budget` of each order."""
    totals = np.empty((len(budgets), len(orders), terms.shape[1]), terms.dtype)
    total, done = np.zeros_like(totals[0]), 0
    for row, budget in enumerate(budgets):
        for position in range(done, budget):
            total += terms[orders[:, position]]
        totals[row], done = total, budget
    return totals
