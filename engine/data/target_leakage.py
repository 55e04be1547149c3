"""Columns that give the label away. A model that reads its answer off an input memorises little."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..arrays import Ints
from ..tasks.base import Labels
from .dataset import Column

SAMPLE = 20_000
FEWEST = 100
BINS = 50
ERROR_LEFT = 0.25
"""A column is suspect when, alone, it leaves at most this share of the errors of a constant guess."""
EXPLAINED = 0.9
"""Or, where the label is a number, when it explains this much."""
_REMEDY = "If it is derived from the label, list it in data.drop."


def target_leakage_warnings(columns: Sequence[Column], labels: Labels) -> list[str]:
    if len(labels) < FEWEST:
        return []
    # A fixed shuffle, because tables are often sorted, or repeat with a period.
    rows = np.random.default_rng(0).permutation(len(labels))[:SAMPLE]
    if labels.dtype.kind == "f":
        shares = {column.name: _explained(_levels(column, rows), labels[rows]) for column in columns}
        return [
            f"The column {name!r} alone explains {share:.0%} of the label's variance. {_REMEDY}"
            for name, share in shares.items()
            if share >= EXPLAINED
        ]
    base = _accuracy(np.zeros(len(rows), int), labels[rows])
    warnings = []
    for column in columns:
        accuracy = _accuracy(_levels(column, rows), labels[rows])
        if (1 - base) * len(rows) >= 20 and 1 - accuracy <= ERROR_LEFT * (1 - base):
            warnings.append(
                f"The column {column.name!r} alone predicts {accuracy:.0%} of the labels (always guessing "
                f"the commonest: {base:.0%}). {_REMEDY}"
            )
    return warnings


def _levels(column: Column, rows: Ints) -> Ints:
    """Categories as they are; many different numbers in bins of equal size."""
    codes, distinct = pd.factorize(column.values[rows], sort=True, use_na_sentinel=False)
    if column.kind == "category" or len(distinct) <= BINS:
        return codes
    return np.searchsorted(np.sort(codes), codes) * min(BINS, len(rows) // 20) // len(rows)


def _explained(levels: Ints, labels: Labels) -> float:
    """R² on one half, of guessing each level's mean in the other. Ranks, so that no outlier decides it."""
    ranks = pd.Series(labels).rank()
    guesses = ranks[::2].groupby(levels[::2]).mean().reindex(levels[1::2]).fillna(ranks.mean())
    return float(1 - np.mean((guesses.to_numpy() - ranks[1::2]) ** 2) / (ranks.var() or np.nan))


def _accuracy(levels: Ints, labels: Ints) -> float:
    """On one half, of guessing each level's commonest label in the other half."""
    counts = np.zeros((levels.max() + 1, labels.max() + 1), np.int32)
    np.add.at(counts, (levels[::2], labels[::2]), 1)
    return float(np.mean(counts.argmax(1)[levels[1::2]] == labels[1::2]))
