"""Which rows each surrogate trains on, and the secret bits that say so.

Models come in blocks of 8, each drawn from the study's seed and its own index, so adding blocks changes
no earlier one.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from math import gcd
from typing import ClassVar, Literal

import numpy as np

from ..arrays import Bools, Ints, Strings
from ..errors import UserError
from ..seeds import generator

BLOCK = 8


def eighths(share: float) -> int:
    """In how many of a block's models each sample is."""
    count = round(share * BLOCK)
    if not 1 <= count <= BLOCK or abs(count - share * BLOCK) > 1e-9:
        raise UserError(
            f"train.share is {share}, but surrogates come in blocks of {BLOCK}, so it must be a whole number "
            f"of eighths. The nearest is {min(max(count, 1), BLOCK - 1) / BLOCK}. Where the secrets are "
            "samples, any share above 0.875 will do too."
        )
    return count


def team_size(held: int) -> int:
    """The fewest secrets that can each be in `held` models of a block and fill all 8 equally."""
    return BLOCK // gcd(held, BLOCK)


def balanced_columns(random: np.random.Generator, secrets: int, held: int) -> Bools:
    """8 × `secrets` bits with `held` ones in each column, and equally many in each row.

    Random teams of secrets deal out a shuffled order of the models between them. For `held` = 4 a team is
    a pair: a balanced column and its complement. `secrets` must be a multiple of `team_size(held)`.
    """
    team = team_size(held)
    places = random.permuted(np.tile(np.arange(BLOCK, dtype=np.int8), (secrets // team, 1)), axis=1)
    starts = (np.arange(team) * held % BLOCK).astype(np.int8)
    columns = ((places[:, None, :] - starts[:, None]) % BLOCK < held).reshape(secrets, BLOCK)
    return columns[random.permutation(secrets)].T


@dataclass(frozen=True)
class Membership(ABC):
    """S secrets, and the training sets that they decide."""

    kind: ClassVar[Literal["sample", "group", "property"]]
    seed: int
    ids: Strings
    own_rows: Ints
    """For each secret its own row (for a group, one of its rows), or −1."""
    size: int
    """Retained rows in every training set; D_u comes on top."""

    @property
    def basis(self) -> tuple[Ints, ...]:
        """What the design took from cells that the model may never see, for the data's fingerprint."""
        return ()

    def sources(self) -> tuple[Ints, Ints]:
        """The retained rows that a guide speaks of, and each one's secret, or −1 if all models have it."""
        return np.empty(0, np.int64), np.empty(0, np.int64)

    @abstractmethod
    def _bits(self, random: np.random.Generator) -> Bools:
        """One block's 8 × S secret bits."""

    @abstractmethod
    def _rows(self, random: np.random.Generator, bits: Bools) -> Ints:
        """The `size` rows of the model that has these S bits."""

    def bits(self, models: range, *, pilot: bool = False) -> Bools:
        """len(models) × S. Pilot models are drawn in the same way as the surrogates, from other seeds."""
        block = self._blocks(models, pilot)
        return np.array([block(model) for model in models], dtype=bool).reshape(len(models), len(self.ids))

    def retained_rows(self, models: range, *, pilot: bool = False) -> Ints:
        """len(models) × `size` rows of the data set, without D_u."""
        block = self._blocks(models, pilot)
        rows = np.empty((len(models), self.size), dtype=np.int64)
        for place, model in enumerate(models):
            rows[place] = self._rows(generator(self.seed, "rows", pilot, model), block(model))
        return rows

    def _blocks(self, models: range, pilot: bool) -> Callable[[int], Bools]:
        stream = "pilot membership" if pilot else "membership"
        blocks = {
            index: self._bits(generator(self.seed, stream, index)) for index in {m // BLOCK for m in models}
        }
        return lambda model: blocks[model // BLOCK][model % BLOCK]


@dataclass(frozen=True)
class SampleMembership(Membership):
    """Each retained sample is a secret."""

    kind = "sample"
    held: int
    steady: Ints
    """Retained rows that are no secret, because every model has them."""

    @property
    def basis(self) -> tuple[Ints, ...]:
        return (self.steady,) if len(self.steady) else ()

    def sources(self) -> tuple[Ints, Ints]:
        secret = np.append(np.arange(len(self.ids)), np.full(len(self.steady), -1))
        return np.append(self.own_rows, self.steady), secret

    def _bits(self, random: np.random.Generator) -> Bools:
        return balanced_columns(random, _whole_teams(len(self.ids), self.held), self.held)[:, : len(self.ids)]

    def _rows(self, random: np.random.Generator, bits: Bools) -> Ints:
        rows = np.concatenate([self.own_rows[bits], self.steady])
        # Where the last team is incomplete, a model that is a row or so short has others twice.
        return np.append(rows, random.choice(rows, self.size - len(rows)))


def _whole_teams(secrets: int, held: int) -> int:
    return secrets + -secrets % team_size(held)


def sample_membership(ids: Strings, retained: Ints, held: int, seed: int) -> SampleMembership:
    size = _whole_teams(len(retained), held) * held // BLOCK
    return SampleMembership(seed, ids[retained], retained, size, held, retained[:0])


def nearly_full_membership(ids: Strings, retained: Ints, share: float, seed: int) -> SampleMembership:
    """For a share that eighths cannot reach: a few rows are in half of the models, and the rest in all."""
    absent = max(1, round((1 - share) * len(retained)))
    order = generator(seed, "varied").permutation(retained)
    varied, steady = np.sort(order[: 2 * absent]), np.sort(order[2 * absent :])
    return SampleMembership(seed, ids[varied], varied, len(retained) - absent, BLOCK // 2, steady)
