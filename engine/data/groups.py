"""Group secrets: all the rows of one person, household or source are in or out together."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..arrays import Bools, Ints, Strings
from ..errors import UserError
from ..seeds import generator
from ..study.data import SecretsSettings
from .column_types import missing_cells
from .columns import find_column
from .dataset import Split
from .membership import BLOCK, Membership
from .tables import LONGEST_ID

FEWEST_GROUPS = 4


@dataclass(frozen=True)
class Grouping:
    column: str
    codes: Ints
    """Each row's group. Rows without a value are groups of one, numbered after the named ones."""
    names: Strings


@dataclass(frozen=True)
class GroupMembership(Membership):
    kind = "group"
    held: int
    rows: Ints
    """The retained rows."""
    secret_of: Ints
    """For each of `rows` its secret, or −1 if it is in every training set."""
    sizes: Ints
    """Each secret's number of rows."""

    @property
    def basis(self) -> tuple[Ints, ...]:
        return (self.secret_of,)

    def sources(self) -> tuple[Ints, Ints]:
        return self.rows[self.secret_of >= 0], self.secret_of[self.secret_of >= 0]

    def _bits(self, random: np.random.Generator) -> Bools:
        # Independent columns. If every model held equally many groups, the groups that leak would give away
        # those that don't.
        fixed = len(self.rows) - self.sizes.sum()
        while True:
            places = random.permuted(np.tile(np.arange(BLOCK, dtype=np.int8)[:, None], len(self.ids)), axis=0)
            bits = places < self.held
            counts = fixed + bits @ self.sizes
            if counts.min() > 0 and counts.max() <= self.size:
                return bits

    def _rows(self, random: np.random.Generator, bits: Bools) -> Ints:
        own = self.rows[np.append(bits, True)[self.secret_of]]
        return np.concatenate([own, np.resize(random.permutation(own), self.size - len(own))])


def read_grouping(table: pd.DataFrame, column: str, missing: tuple[str, ...]) -> Grouping:
    name = find_column(table.columns, column, "secrets.group")
    codes, names = pd.factorize(table[name].mask(missing_cells(table[name], missing)), sort=True)
    if len(names) and names.str.len().max() > LONGEST_ID:
        raise UserError(
            f"secrets.group = {name!r} has values of over {LONGEST_ID} characters. Name a column of ids."
        )
    codes[codes < 0] = len(names) + np.arange(np.count_nonzero(codes < 0))
    return Grouping(name, codes, np.array([f"{name}={value}" for value in names]))


def group_membership(
    grouping: Grouping, split: Split, secrets: SecretsSettings, held: int, seed: int
) -> tuple[GroupMembership, list[str]]:
    """The design, and what to tell the user about it."""
    codes = grouping.codes[split.retained]
    varied = codes < len(grouping.names)
    if secrets.hold_out == "groups":
        # D_u is in every training set, so a group that it touches cannot be out.
        varied &= ~np.isin(codes, grouping.codes[split.forget])
    groups, inverse, sizes = np.unique(codes[varied], return_inverse=True, return_counts=True)
    if len(groups) < FEWEST_GROUPS:
        advice = ', or set secrets.hold_out = "rows"' * (secrets.hold_out == "groups")
        raise UserError(
            f"secrets.group = {grouping.column!r} has {len(grouping.names):,} group(s), and {len(groups)} "
            f"are left beside the validation and forget samples; at least {FEWEST_GROUPS} are needed. "
            f"Choose a column with more values{advice}."
        )
    secret_of = np.full(len(codes), -1)
    secret_of[varied] = inverse
    shuffled = generator(seed, "representatives").permutation(np.flatnonzero(varied))
    own_rows = split.retained[shuffled[np.unique(secret_of[shuffled], return_index=True)[1]]]
    if len(groups) * held < 2 * BLOCK:
        raise UserError(
            f"{len(groups)} groups are too few for train.share = {held / BLOCK}. Raise train.share."
        )
    fixed = int(np.count_nonzero(~varied))
    usual = fixed + sizes.sum() * held / BLOCK
    # By Hoeffding's inequality, a model's groups overflow this less than once in ten million.
    size = min(len(codes), int(usual + 3 * np.linalg.norm(sizes)))
    notes = [
        f"The secrets are {len(groups):,} groups by {grouping.column!r}, of {sizes.min():,} to "
        f"{sizes.max():,} retained rows. Every training set is filled to {size:,} retained rows by "
        f"repeating some of its own, {1 - usual / size:.0%} of it on average."
    ]
    if fixed:
        notes.append(
            f"{fixed:,} retained rows have no group, or share one with D_u, and are in every training set."
        )
    if secrets.hold_out == "rows":
        notes.append(
            "Validation and forget samples come from all groups; a secret is its group's other rows."
        )
    ids = grouping.names[groups]
    return GroupMembership(seed, ids, own_rows, size, held, split.retained, secret_of, sizes), notes
