"""A property secret: a subpopulation has one of two shares of a training set of the same size."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..arrays import Bools, Ints
from ..errors import UserError
from ..study.data import SecretsSettings
from .columns import find_column, rows_having
from .membership import BLOCK, Membership
from .messages import Message

FEWEST_ROWS = 50


@dataclass(frozen=True)
class PropertyMembership(Membership):
    kind = "property"
    inside: Ints
    """The retained rows of the subpopulation."""
    outside: Ints
    counts: tuple[int, int]
    """Rows taken from `inside` when the bit is 1, and when it is 0."""

    @property
    def basis(self) -> tuple[Ints, ...]:
        return (self.inside,)

    def _bits(self, random: np.random.Generator) -> Bools:
        return random.permutation(BLOCK)[:, None] < BLOCK // 2

    def _rows(self, random: np.random.Generator, bits: Bools) -> Ints:
        count = self.counts[0 if bits[0] else 1]
        parts = random.permutation(self.inside)[:count], random.permutation(self.outside)[: self.size - count]
        return np.sort(np.concatenate(parts))


def property_membership(
    table: pd.DataFrame, retained: Ints, secrets: SecretsSettings, share: float, seed: int
) -> tuple[PropertyMembership, list[str]]:
    """The design, and what to tell the user about it."""
    assert secrets.column is not None and secrets.shares is not None
    column = find_column(table.columns, secrets.column, "secrets.column")
    having = rows_having(table, column, secrets.value, "secrets.value")[retained]
    inside, outside = retained[having], retained[~having]
    name, (first, second) = f"{column}={'|'.join(secrets.value)}", secrets.shares
    needs = ((len(inside), max(first, second)), (len(outside), 1 - min(first, second)))
    most = int(min(len(retained), *(supply / need + 1e-6 for supply, need in needs if need > 0)))
    # By default a model holds only some of the scarce rows: the secret is the share, not those rows.
    size = secrets.size or int(most * share)
    if size > most or (secrets.size is None and size < FEWEST_ROWS):
        raise UserError(
            f"The data cannot supply secrets.shares = [{first}, {second}]: {len(inside):,} retained rows "
            f"have {name} and {len(outside):,} do not, enough for a training set of at most {most:,} rows. "
            + ("Lower secrets.size, choose" if secrets.size else "Choose")
            + f" shares nearer the data's own {having.mean():.3g}, or list more values in secrets.value."
        )
    counts = round(first * size), round(second * size)
    if counts[0] == counts[1] and first != second:
        raise UserError(
            f"In a training set of {size:,} rows, secrets.shares = [{first}, {second}] both come to "
            f"{counts[0]:,} rows. Choose shares that are further apart, or raise secrets.size."
        )
    text = (
        f"The secret is the share of {name} among a model's {size:,} retained rows: {counts[0]:,} of them "
        f'for a "member" and {counts[1]:,} for a "non-member", drawn from {len(inside):,}.'
    )
    notes: list[str] = [Message(text, [name])]
    if first == second:
        notes.append("The two shares are equal, so this is a control: there is nothing to learn.")
    ids = np.array([f"{name}: {first:g} or {second:g}"])
    return PropertyMembership(seed, ids, np.array([-1]), size, inside, outside, counts), notes
