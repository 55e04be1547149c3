"""Which rows each reference is fitted on."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...arrays import Bools, Ints

CONTROLS = 500
"""Rows of the table, and as many of the validation table."""


@dataclass(frozen=True)
class Design:
    """The queries are the erased rows, then the table's controls, then the validation table's."""

    rows: Ints
    erased: Bools
    trained: Bools
    """The controls that the deployed model should have been trained on."""
    inside: Bools
    """References × queries. Each query is in half of them, and the erased rows are all in the second half."""
    always: Ints
    """The rest of the table."""

    @classmethod
    def of(
        cls,
        people: Ints,
        table: Ints,
        erased: Ints,
        validation: Ints,
        count: int,
        random: np.random.Generator,
    ) -> Self:
        """`people` numbers the person of every row. A person's rows stay together."""
        members = _draw(people, table, min(CONTROLS, len(table) // 2), random)
        others = _draw(people, validation, CONTROLS, random)
        rows = np.concatenate([erased, members, others])
        person = np.unique(people[rows], return_inverse=True)[1]
        # A control is as often with the erased rows as without them, so that the two effects don't mix.
        half, size = count // 2, person.max() + 1
        first = half // 2 + (half % 2) * random.integers(2, size=size)
        ranks = random.permuted(np.tile(np.arange(half), (2, size, 1)), axis=2)
        inside = np.hstack([ranks[0] < first[:, None], ranks[1] < half - first[:, None]])[person].T
        part = np.repeat([0, 1, 2], [len(erased), len(members), len(others)])
        inside[:, part == 0] = (np.arange(count) >= half)[:, None]
        return cls(rows, part == 0, part == 1, inside, np.setdiff1d(table, members))

    @property
    def unseen(self) -> Bools:
        return ~self.erased & ~self.trained

    def training_sets(self) -> list[Ints]:
        return [np.concatenate([self.always, self.rows[each]]) for each in self.inside]


def _draw(people: Ints, rows: Ints, most: int, random: np.random.Generator) -> Ints:
    """Whole people at random, until there are `most` rows."""
    _, person, sizes = np.unique(people[rows], return_inverse=True, return_counts=True)
    order = random.permutation(len(sizes))
    return rows[np.isin(person, order[: np.searchsorted(sizes[order].cumsum(), most) + 1])]
