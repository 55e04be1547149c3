"""A table as a user's estimator gets it: their own columns and labels, typed but not encoded."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .column_types import missing_cells
from .dataset import Column, Dataset

_TRUTH = {"true": True, "false": False}


def typed_table(dataset: Dataset) -> pd.DataFrame | None:
    """Every column but the id, the label and `data.drop`, with a row for each of the data set's."""
    if dataset.table is None:
        return None
    typed = {column.name: column for column in dataset.columns}
    return pd.DataFrame(
        {
            name: _typed(typed[name], cells)
            if name in typed
            else _plain(cells.mask(missing_cells(cells, ())))
            for name, cells in dataset.table.items()
            if name in typed or name in dataset.left_out
        }
    )


def written_classes(dataset: Dataset) -> NDArray[Any]:
    """The labels as numbers or truth values where they are those, and as text otherwise."""
    text = pd.Series(dataset.classes, dtype=object)
    plain = _plain(text)
    # 1.1 and 1.10 are two classes.
    return (plain if plain.is_unique else text).to_numpy()


def _typed(column: Column, cells: pd.Series) -> pd.Series:
    # Near copies come after the rows that `column` covers, and take all their cells from those.
    codes = pd.factorize(cells)[0]
    values = column.values[np.unique(codes, return_index=True)[1]][codes]
    if column.kind == "category":
        return _truths(pd.Series([word or np.nan for word in column.categories]))[values].reset_index(
            drop=True
        )
    if column.dates:
        return pd.Series(pd.to_datetime(values, unit="D")).dt.round("ms")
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
