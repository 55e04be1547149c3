"""Query sets, and the responses to them that a batch of secrets sees."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Bools, Floats, Ints
from .cube import Cube
from .rule import Rule, fit_rule

_QUERIES_AT_ONCE = 32


@dataclass(frozen=True)
class Queries:
    """R orders of T probes: first the K that depend on the secret, then those that all share."""

    own: Ints
    """S × K; −1 where a secret has no such probe."""
    shared: Ints
    """R × (T − K)."""
    choose: Callable[[Ints], Ints] | None = None
    """Where the shared probes are learnt from data: the orders that the given models would pick."""
    score: Callable[[Ints], Floats] | None = None
    """Where only the audit's score is released: its weights on the given shared probes."""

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

    def asked(self, shared: Ints) -> tuple[Ints, Ints]:
        """The U distinct probes of these shared orders, and each whole order (R × T) as rows of K + U."""
        count, (probes, index) = self.own.shape[1], np.unique(shared, return_inverse=True)
        own = np.broadcast_to(np.arange(count), (len(shared), count))
        return probes, np.hstack([own, count + index.reshape(shared.shape)])

    def answered(self, responses: Floats) -> Bools:
        """For each secret, whether `responses` holds its own probes."""
        return np.asarray(((self.own >= 0) & (self.own < responses.shape[1])).all(1))


class Ranking:
    """A `Queries.choose`: the order that `rank` gives a pool, from the honest and dishonest responses."""

    def __init__(
        self, cube: Cube, method: str, eta: float, pool: Ints, rank: Callable[[Floats, Floats], Ints]
    ) -> None:
        self._both = [cube.at(method, at)[:, pool].astype(np.float64) for at in (1, eta)]
        self._pool, self._rank = pool, rank
        self._known: dict[bytes, Ints] = {}

    def __call__(self, models: Ints) -> Ints:
        key = models.tobytes()
        if key not in self._known:
            self._known[key] = self._pool[None, self._rank(*(each[models] for each in self._both))]
        return self._known[key]


def score_of(
    honest: Floats, dishonest: Floats, fit: Callable[[Floats, Floats], Rule] = fit_rule
) -> Callable[[Ints], Floats]:
    """A `Queries.score`. It reads no membership, so it may be fitted on all the models."""
    return lambda probes: fit(honest[:, probes], dishonest[:, probes]).direction


def own_responses(responses: Floats, own: Ints) -> Floats:
    """K × M × C. Probes that `responses` lacks are filled with another's: mask by `Queries.answered`."""
    return responses.take(own.T, axis=1, mode="clip").swapaxes(0, 1)


def shared_responses(responses: Floats, models: Ints, shared: Ints) -> Floats:
    """U × m × 1."""
    return responses.T[shared].take(models, 1)[:, :, None]


def member_sums(own: Floats, shared: Floats, member: Floats) -> Floats:
    """(K + U) × C: the responses summed over each secret's members (`member` is m × C)."""
    sums = shared[:, :, 0] @ member
    return np.vstack([np.einsum("kmc,mc->kc", own, member), sums]) if len(own) else sums


def centred(responses: Floats) -> tuple[Floats, Floats]:
    """Along the middle axis. The mean is taken in float64, so that a constant query's deviations are 0."""
    mean = responses.mean(1, keepdims=True, dtype=np.float64).astype(np.float32)
    return responses - mean, mean


def running_totals(terms: Floats, orders: Ints, budgets: Sequence[int]) -> Floats:
    """B × R × C: the rows of `terms` summed over the first `budget` of each order."""
    totals = np.empty((len(budgets), len(orders), terms.shape[1]), terms.dtype)
    total, done = np.zeros_like(totals[0]), 0
    for row, budget in enumerate(budgets):
        for start in range(done, budget, _QUERIES_AT_ONCE):
            rows = terms[orders.T[start : min(start + _QUERIES_AT_ONCE, budget)]]
            total += rows.sum(0) if len(rows) > 1 else rows[0]
        totals[row], done = total, budget
    return totals
