"""The response cube and the secret bits: all that any estimator sees."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints, Strings
from ..seeds import generator
from ..tasks.base import Task
from ..tasks.known import DEFAULT
from .guide import Effects, Guide, Prediction

ROLES = ("validation", "forget", "copy", "retained")
SecretKind = Literal["sample", "group", "property"]
_ROWS = 4_096
GROUP_OF = "group of "


class Endpoint(NamedTuple):
    method: str
    eta: float


TRAINED = Endpoint("trained", 0.0)
"""The model before any unlearning. It is every method's η = 0."""


@dataclass(frozen=True)
class Probes:
    """The P samples that the surrogates were asked about."""

    ids: Strings
    roles: Strings

    def having(self, role: str) -> Ints:
        return np.flatnonzero(self.roles == role)


@dataclass(frozen=True)
class Secrets:
    """The S bits that an auditor might learn."""

    ids: Strings
    probe: Ints
    """The probe that is the secret's own sample, or −1."""
    tracked: Ints
    """The secrets that curves over all budgets use, ascending: see `choose_tracked`."""
    kind: SecretKind = "sample"
    neighbours: Ints | None = None
    """S × K validation probes, nearest first, for the `neighbours` protocol."""


@dataclass(frozen=True)
class Cube:
    responses: Mapping[Endpoint, Floats]
    """M × P in float32, at each method's honest endpoint (η = 1).

    The other endpoints may hold only the first P′ probes. Those include every validation, forget and copy
    probe and the tracked secrets' own; a study orders its probes to that end.
    """
    probes: Probes
    member: Bools
    """M × S."""
    secrets: Secrets
    etas: tuple[float, ...]
    """The dishonest endpoints to audit, ascending. Empty where nothing was unlearned."""
    block: int
    """Every secret is balanced in each run of this many models; M where there is no such design."""
    population: int | None = None
    """How many independent secrets the training sets hold in all, where that is known."""
    guide: Guide | None = None
    task: Task = DEFAULT
    skipping: Mapping[str, Floats] = field(default_factory=dict)
    """By method, the owner who unlearns honestly but skips a random quarter of D_u: M × the first probes,
    up to the last that is not retained."""
    score_only: bool = False
    """Whether the auditor is told the audit's score in place of the responses."""

    @property
    def models(self) -> int:
        return len(self.member)

    @property
    def methods(self) -> tuple[str, ...]:
        return tuple(endpoint.method for endpoint in self.responses if endpoint.eta == 1)

    def at(self, method: str, eta: float) -> Floats:
        return self.responses[TRAINED if eta == 0 else Endpoint(method, eta)]

    def anonymous(self) -> "Cube":
        """The cube with no cell in its secrets' ids. A group is then named after one of its rows."""
        if self.secrets.kind == "sample":
            return self
        ids = [
            f"{self.secrets.kind} {place + 1}" if probe < 0 else GROUP_OF + self.probes.ids[probe]
            for place, probe in enumerate(self.secrets.probe)
        ]
        return replace(self, secrets=replace(self.secrets, ids=np.array(ids)))

    def effects(self, method: str) -> Effects | None:
        """The guide, by probe. Of the retained probes, it knows only each secret's own."""
        if (guide := self.guide) is None:
            return None
        is_shared = self.probes.roles != "retained"
        columns = np.cumsum(is_shared) - 1
        own = np.append(self.secrets.probe, np.full(len(guide.unvaried), -1))
        gains = guide.gains.get(method, np.ones(1, np.float32))

        def effects(rows: Ints, probes: Ints) -> Floats:
            shared = guide.shared[rows[:, None], columns[probes]] * guide.scale[rows, None]
            found = np.where(probes == own[rows, None], guide.own[rows, None], shared * is_shared[probes])
            return np.asarray(found * gains.take(probes, mode="clip"))

        return effects

    def predicted(self, method: str) -> Prediction | None:
        """Only for models that a study drew.

        An import's responses may have been cleared of a drift that its bits still hold, and a prediction from
        those would bring it back.
        """
        if self.guide is None or not self.guide.from_pilots or self.block == self.models:
            return None
        gains = self.guide.gains.get(method)
        return (
            self._predicted if gains is None else self._predicted.mapped(lambda x: x[:, : len(gains)] * gains)
        )

    @cached_property
    def _predicted(self) -> Prediction:
        guide, count = self.guide, len(self.secrets.ids)
        assert guide is not None
        shares = self.member.mean(0, dtype=np.float32)
        # A last row, of ones, gives the total.
        found = np.zeros((self.models + 1, len(self.probes.ids)), np.float32)
        shared = np.zeros((self.models + 1, guide.shared.shape[1]), np.float32)
        for rows in np.array_split(np.arange(count), count // _ROWS + 1):
            bits = np.pad(self.member[:, rows] - shares[rows], ((0, 1), (0, 0)), constant_values=1)
            shared += bits * guide.scale[rows] @ guide.shared[rows].astype(np.float32)
            asked = self.secrets.probe[rows] >= 0
            found[:, self.secrets.probe[rows][asked]] = (bits * np.nan_to_num(guide.own[rows]))[:, asked]
        found[:, self.probes.roles != "retained"] = shared
        correlation = (self.member.sum(1).var() / (shares @ (1 - shares)) - 1) / max(count - 1, 1)
        return Prediction(found[:-1], found[-1:], float(correlation))

    def mapped(self, change: Callable[[Floats], Floats]) -> "Cube":
        """The cube with `change` applied to each endpoint's responses."""
        return replace(
            self,
            responses={key: change(value) for key, value in self.responses.items()},
            skipping={key: change(value) for key, value in self.skipping.items()},
        )


def choose_tracked(secrets: int, most: int, seed: int) -> Ints:
    """A random subset of `most` secrets, or all of them where that would save less than half."""
    if secrets <= 2 * most:
        return np.arange(secrets)
    return np.sort(generator(seed, "tracked").permutation(secrets)[:most])
