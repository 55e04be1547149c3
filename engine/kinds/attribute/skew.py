"""The part of the population that a skewed known set comes from."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...arrays import Bools
from ...data.columns import find_column
from ...data.dataset import Source
from ...errors import UserError

SHARE = 0.4
"""Of the table. Less could not supply 5,000 known rows from Adult."""
SMALLEST_MEAN_GROUP = 20


@dataclass(frozen=True)
class Skew:
    column: str
    rows: Bools
    groups: int
    of_groups: int


def find_skew(source: Source, wanted: str | None, sensitive: tuple[str, ...]) -> Skew | None:
    """By the `wanted` column, or else by the input with the most groups, text before numbers."""
    assert source.table is not None and isinstance(source.inputs, tuple)
    if wanted is not None:
        name = find_column(list(source.table.columns), wanted, "attribute.skew")
        skew = smallest_groups(source.table[name])
        if name in sensitive or skew.groups == 0:
            why = "is the sensitive column, or determines it" if name in sensitive else "has only one value"
            raise UserError(
                f"attribute.skew is {name!r}, which {why}. Name another column, such as a region."
            )
        return skew
    options = [
        (column.kind == "category", skew)
        for column in source.inputs
        if column.name not in sensitive
        and (skew := smallest_groups(source.table[column.name])).rows.mean() >= SHARE
        and skew.of_groups * SMALLEST_MEAN_GROUP <= len(source.ids)
    ]
    return max(options, key=lambda option: (option[0], option[1].of_groups))[1] if options else None


def smallest_groups(column: pd.Series) -> Skew:
    """The least populous groups that together hold `SHARE` of the rows, but never the largest group."""
    codes, _ = pd.factorize(column, use_na_sentinel=False)
    sizes = np.bincount(codes)
    order = np.argsort(sizes, kind="stable")
    count = min(int(np.searchsorted(sizes[order].cumsum(), SHARE * len(codes))) + 1, len(sizes) - 1)
    return Skew(str(column.name), np.isin(codes, order[:count]), count, len(sizes))
