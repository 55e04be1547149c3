"""A table as a user's estimator gets it: their own columns and labels, typed but not encoded."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .column_types import missing_cells
from .dataset import Column, Dataset

_TRUTH = {"true": True, "false": False}


def typed_table(dataset: Dataset) -> pd.DataFrame | None:
    """A row for each of the data set's. Dates stay text, as `pandas.read_csv` and `ask` leave them."""
    if dataset.table is None:
        return None
    typed = {column.name: column for column in dataset.columns}
    return pd.DataFrame(
        {name: _typed(typed.get(name), dataset.table[name]) for name in dataset.own_columns()}
    )


def written_classes(dataset: Dataset) -> NDArray[Any]:
    """The labels as numbers or truth values where they are those, and as text otherwise."""
    text = pd.Series(dataset.classes, dtype=object)
    plain = _plain(text)
    # 1.1 and 1.10 are two classes.
    return (plain if plain.is_unique else text).to_numpy()


def _typed(column: Column | None, cells: pd.Series) -> pd.Series:
    if column is None:
        return _plain(cells.mask(missing_cells(cells, ())))
    # Near copies come after the rows that `column` covers, and take all their cells from those.
    codes = pd.factorize(cells)[0]
    values = column.values[np.unique(codes, return_index=True)[1]][codes]
    if column.kind == "category":
        return _truths(pd.Series([word or np.nan for word in column.categories]))[values].reset_index(
            drop=True
        )
    if column.dates:
        return _plain(cells.mask(np.isnan(values)))
    whole = not (values % 1).any() and np.abs(values).max() < 2**53
    return pd.Series(values.astype(np.int64) if whole else values)


def _plain(cells: pd.Series) -> pd.Series:
    # NaN for what is missing, as `read_csv` gives it: scikit-learn refuses pandas' NA.
    cells = pd.Series(cells.to_numpy(object, na_value=np.nan))
    numbers = pd.to_numeric(cells.astype(object), errors="coerce")
    return numbers if numbers.count() == cells.count() else _truths(cells)


def _truths(words: pd.Series) -> pd.Series:
    truths = words.str.lower().map(_TRUTH)
    return truths.astype(bool) if truths.notna().all() else words
