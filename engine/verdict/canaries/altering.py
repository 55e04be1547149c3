"""Rows with a few cells changed, and new ids, that still look like the table's own."""

import re

import numpy as np
import pandas as pd
from sklearn.preprocessing import OneHotEncoder

from .references import FEW_VALUES, as_numbers

_TRIES = 12
"""Changes that are drawn, of which the most plausible is made."""
_BANDS = 10
_MOST_CATEGORIES = 50
_MOST_COMPARED = 50
"""A change is compared with at most this many columns."""


def altered(
    written: pd.DataFrame, real: pd.DataFrame, rows: np.ndarray, cells: int, random: np.random.Generator
) -> pd.DataFrame:
    """The `rows` of `written`, each with so many cells from another row. `real` has its cells' values.

    A measurement stays in its tenth of the column. Any other change is the one that makes the fewest pairs of
    values that no real row has, since a check of two columns would find those.
    """
    values, everyone = real.to_numpy(object), np.arange(len(rows))
    kinds = [_kinds(real[name]) for name in real]
    codes, measured = np.column_stack([kind for kind, _ in kinds]), np.array([flag for _, flag in kinds])
    compared = random.permutation(real.shape[1])[:_MOST_COMPARED]
    marks = OneHotEncoder(dtype=np.float32).fit_transform(codes)
    seen = (
        (marks.T @ OneHotEncoder(dtype=np.float32).fit_transform(codes[:, compared])).astype(bool).toarray()
    )
    starts, compared_starts = _starts(codes), _starts(codes[:, compared])
    order = np.argsort(codes, axis=0, kind="stable")
    counts = np.asarray(marks.sum(0), np.int64).ravel()
    first = (np.cumsum(counts) - counts) % len(real)
    varied = np.flatnonzero(real.nunique() > 1)
    original, made, made_codes = values[rows], values[rows], codes[rows]
    spelt = written.to_numpy(object)
    result = spelt[rows]
    for _ in range(min(cells, len(varied))):
        least = np.full(len(rows), np.inf)
        best_columns, best_donors = np.zeros((2, len(rows)), np.int64)
        tries = 0
        # A rare value may take many draws to find, but a row that is left as it was is no copy.
        while tries < _TRIES or (np.isinf(least).any() and tries < 50 * _TRIES):
            columns = random.choice(varied, len(rows))
            band = starts[columns] + made_codes[everyone, columns]
            near = order[first[band] + random.integers(counts[band]), columns]
            anyone = random.integers(len(real), size=len(rows))
            donors = np.where(measured[columns] & (tries < _TRIES), near, anyone)
            known = seen[
                (starts[columns] + codes[donors, columns])[:, None], compared_starts + made_codes[:, compared]
            ]
            odd = (~known & (compared != columns[:, None])).sum(1)
            now = made[everyone, columns]
            better = (odd < least) & (values[donors, columns] != now) & (now == original[everyone, columns])
            least[better], best_columns[better], best_donors[better] = (
                odd[better],
                columns[better],
                donors[better],
            )
            tries += 1
        found = np.isfinite(least)
        to, source = (everyone[found], best_columns[found]), (best_donors[found], best_columns[found])
        made[to], made_codes[to], result[to] = values[source], codes[source], spelt[source]
    return pd.DataFrame(result, columns=real.columns)


def new_ids(real: pd.Series, count: int, random: np.random.Generator) -> list[str]:
    """Shaped like a real id, but with more digits than any, so that deleting one deletes no real person."""
    stem = re.sub(r"[0-9]+$", "", real.iloc[0]) if real.str.fullmatch(r"\D*[0-9]+").all() else "id"
    digits = max(9, min(18, int(real.str.len().max()) - len(stem) + 1))
    numbers = 10 ** (digits - 1) + random.choice(9 * 10 ** (digits - 1), count, replace=False)
    return [f"{stem}{number}" for number in numbers]


def _kinds(cells: pd.Series) -> tuple[np.ndarray, bool]:
    """Each cell's category or, for measurements, its band; and whether they are measurements."""
    numbers = as_numbers(cells)
    if measured := bool(numbers.nunique() > FEW_VALUES):
        cells = np.ceil(numbers.rank(pct=True) * _BANDS).fillna(0)
    elif cells.nunique() > _MOST_CATEGORIES:
        cells = cells.where(cells.map(cells.value_counts()) * _MOST_CATEGORIES >= len(cells), "")
    return pd.factorize(cells)[0], measured


def _starts(codes: np.ndarray) -> np.ndarray:
    """Where each column's codes begin, once they are one-hot."""
    sizes = codes.max(0) + 1
    return np.asarray(np.cumsum(sizes) - sizes)
