"""The one reading of a table's cells for a user's own model: what `fit` gets, and what is asked about."""

import io
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..errors import abridge
from .column_types import Cells, distinct_cells
from .dataset import Dataset
from .messages import Message
from .tables import Table

UNLIKE_PANDAS = "pandas.read_csv reads some columns otherwise"
_TRUTH = {"true": True, "false": False}
_PLAIN_NUMBER = r"-?[0-9]{0,18}(\.[0-9]+)?"
_MOST_COMPARED = 100_000
"""Of a column's distinct cells."""


def feature_frame(table: Table, names: Iterable[str]) -> pd.DataFrame:
    """Where there is no study to say more about the columns."""
    return pd.DataFrame(
        {
            name: table.typed[name] if name in table.typed else from_text(distinct_cells(table, name, ()))
            for name in names
        }
    )


def from_text(cells: Cells, forced: str | None = None) -> pd.Series:
    """Numbers where all cells are, truth values where all are, and otherwise text, as dates are too."""
    # NaN for what is missing, as `read_csv` gives it: scikit-learn refuses pandas' NA.
    text = pd.Series(cells.values.mask(cells.absent).to_numpy(object, na_value=np.nan))
    numeric = not cells.words.any() and (forced or not (cells.are_codes or cells.unit_clash))
    values = _numbers(text, cells.numbers + 0.0) if numeric and forced != "category" else _truths(text)
    return values.iloc[cells.codes].reset_index(drop=True)


def own_values(cells: Cells, missing: tuple[str, ...]) -> pd.Series:
    """A typed column as it came. Only what the user called `missing` is taken out."""
    own, markers = cells.table.typed[cells.name], [marker.strip().lower() for marker in missing]
    marked = cells.absent & (cells.values.str.lower().isin(markers) | pd.api.types.is_numeric_dtype(own))
    marked = marked.to_numpy(bool)[cells.codes] & own.notna().to_numpy()
    return own.mask(marked) if marked.any() else own


def written_classes(dataset: Dataset) -> NDArray[Any]:
    """The labels as numbers or truth values where they are those, and as text otherwise."""
    text = pd.Series(dataset.classes, dtype=object)
    numbers = pd.to_numeric(text, errors="coerce")
    # scikit-learn takes fractions for a measurement, and 01 and 1 are two classes.
    plain = numbers if (numbers % 1 == 0).all() else _truths(text)
    return (plain if plain.is_unique else text).to_numpy()


def differs(one: pd.Series, other: pd.Series) -> NDArray[np.bool_]:
    """Which cells a model could tell apart."""
    absent = one.isna().to_numpy(), other.isna().to_numpy()
    if all(map(pd.api.types.is_numeric_dtype, (one, other))):
        first, second = (each.to_numpy(float, na_value=np.nan) for each in (one, other))
        same = np.isclose(first, second, rtol=1e-12, atol=0)
    else:
        same = one.to_numpy(object, na_value=None) == other.to_numpy(object, na_value=None)
    return np.asarray(np.where(absent[0] | absent[1], absent[0] != absent[1], ~same))


def read_otherwise(table: Table, frame: pd.DataFrame) -> dict[str, str]:
    """The columns of a CSV that most users' own code reads in another way than `frame` has them, and how."""
    examples = {}
    for name, written in table.written[list(frame)].items() if table.layout.separator else ():
        distinct = written.drop_duplicates().head(_MOST_COMPARED)
        ours = frame[name].iloc[distinct.index]
        if name in table.typed or (ours.dtype.kind in "iuf" and distinct.str.fullmatch(_PLAIN_NUMBER).all()):
            continue
        theirs = pd.read_csv(io.StringIO(distinct.to_csv()), low_memory=False).iloc[:, 1]
        if len(places := np.flatnonzero(differs(ours, theirs))):
            cells = (each.iloc[places[:1]].tolist()[0] for each in (ours, theirs))
            here, there = ("missing" if pd.isna(cell) else f"{cell!r:.40}" for cell in cells)
            examples[name] = f"({here} here, {there} there)"
    return examples


def unlike_pandas(examples: dict[str, str]) -> list[str]:
    """A note on the columns that `read_otherwise` found."""
    if not examples:
        return []
    named = abridge([f"{name!r} {example}" for name, example in examples.items()], 30)
    text = (
        f"{UNLIKE_PANDAS}: {named}. Models are fitted and asked as they "
        "are read here. If yours was trained on another reading, give the table as file.py:function, which "
        "returns your DataFrame. In a study, data.numeric, data.categorical and data.missing also choose."
    )
    return [Message(text, examples.values())]


def _numbers(text: pd.Series, values: NDArray[Any]) -> pd.Series:
    """In the type that pandas gives them, where it reads them alike. That keeps long integers exact."""
    plain = pd.to_numeric(text, errors="coerce")
    if np.allclose(plain, values, rtol=1e-12, atol=0, equal_nan=True):
        return plain if plain.dtype.kind in "iu" else pd.Series(values)
    whole = not (values % 1).any() and np.abs(values).max() < 2**53
    return pd.Series(values.astype(np.int64) if whole else values)


def _truths(words: pd.Series) -> pd.Series:
    truths = words.map(lambda word: _TRUTH.get(str(word).lower()))
    return truths.astype(bool) if truths.notna().all() else words
