"""Query sets, and the answers that a batch of secrets sees to them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Queries:
    """R orders of T probes: first the K that depend on the secret, then those that all share."""

    own: Ints
    """S × K; −1 where a secret has no such probe."""
    shared: Ints
    """R × (T − K)."""
    choose: Callable[[Ints], Ints] | None = None
    """Where the shared probes are learnt from data: the orders that the given models would pick."""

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
        """The U distinct shared probes, and each order (R × T) as rows of the K + U of `Answers`."""
        shared, count = self.shared_for(models), self.own.shape[1]
        probes, index = np.unique(shared, return_inverse=True)
        own = np.broadcast_to(np.arange(count), (len(shared), count))
        return probes, np.hstack([own, count + index.reshape(shared.shape)])

    def answered(self, responses: Floats) -> Bools:
        """For each secret, whether `responses` holds its own probes."""
        return np.asarray(((self.own >= 0) & (self.own < responses.shape[1])).all(1))


@dataclass(frozen=True)
class Answers:
    """Responses of m models, as each of C secrets sees them."""

    own: Floats
    """K × m × C."""
    shared: Floats
    """U × m × 1."""

    @classmethod
    def gather(cls, responses: Floats, models: Ints, own: Ints, shared: Ints) -> "Answers":
        """Own probes that `responses` lacks are filled with another's: mask by `Queries.answered`."""
        own = own.T.clip(0, responses.shape[1] - 1)
        return cls(
            responses[models[None, :, None], own[:, None, :]],
            responses[models[None, :, None], shared[:, None, None]],
        )

    def apply(self, function: Callable[..., Floats], *others: "Answers") -> "Answers":
        return Answers(
            function(self.own, *(other.own for other in others)),
            function(self.shared, *(other.shared for other in others)),
        )

    def mean(self) -> "Answers":
        # In float64, so that a constant query's deviations are exactly zero.
        return self.apply(lambda x: x.mean(1, keepdims=True, dtype=np.float64).astype(np.float32))

    def squares(self) -> "Answers":
        return self.apply(lambda x: np.square(x).sum(1, keepdims=True))

    def rows(self) -> Floats:
        """A statistic over the models as one array that broadcasts to (K + U) × C."""
        own, shared = self.own[:, 0], self.shared[:, 0]
        return np.vstack([own, np.broadcast_to(shared, (len(shared), own.shape[1]))]) if len(own) else shared

    def sums(self, member: Floats) -> Floats:
        """(K + U) × C: the answers summed over each secret's members (`member` is m × C)."""
        shared = self.shared[:, :, 0] @ member
        return np.vstack([(self.own * member).sum(1), shared]) if len(self.own) else shared


def running_totals(terms: Floats, orders: Ints, budgets: Sequence[int]) -> Floats:
    """B × R × C: the rows of `terms` summed over the first `budget` of each order."""
    totals = np.empty((len(budgets), len(orders), terms.shape[1]), terms.dtype)
    total, done = np.zeros_like(totals[0]), 0
    for row, budget in enumerate(budgets):
        for position in range(done, budget):
            total += terms[orders[:, position]]
        totals[row], done = total, budget
    return totals
