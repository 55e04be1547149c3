"""Several tables as one, such as a source and its test table."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import infer_dtype

from ..errors import UserError, suggest
from .tables import MISSING, Table


def join_tables(tables: Sequence[Table]) -> Table:
    """The rows of tables that have the same columns, in any order, with the first one's types."""
    first, *others = tables
    if not others:
        return first
    tables = [first, *(_aligned(table, first) for table in others)]
    typed, notes = {}, [note for table in tables for note in table.notes]
    for name, column in first.typed.items():
        try:
            parts = [_typed_like(first, table, name) for table in tables[1:]]
        except pa.ArrowException:
            notes.append(f"{name}: its type differs between the tables, so it is read as in a CSV.")
            continue
        typed[name] = pd.concat([column, *parts], ignore_index=True)
        if column.dtype == "category" and typed[name].dtype != column.dtype:
            known = column.cat.categories.append(pd.Index(typed[name].dropna().tolist())).unique()
            typed[name] = typed[name].astype(object).astype(pd.CategoricalDtype(known, column.cat.ordered))
    starts = np.cumsum([0, *map(len, tables[:-1])]).tolist()
    separator = max((table.layout.separator for table in tables), key=lambda each: (each == ";", each))
    return replace(
        first,
        name=f"{first.name} and {len(others)} more",
        cells=pd.concat([table.cells for table in tables], ignore_index=True),
        written=pd.concat([table.written for table in tables], ignore_index=True),
        typed=pd.DataFrame(typed, pd.RangeIndex(sum(map(len, tables)))),
        lines=np.concatenate([table.lines for table in tables]),
        files=tuple((start, table.files[0][1]) for start, table in zip(starts, tables, strict=True)),
        notes=tuple(notes),
        layout=replace(first.layout, separator=separator),
    )


def _aligned(table: Table, first: Table) -> Table:
    """With its columns named and ordered as those of `first`."""
    for here, there in ((table, first), (first, table)):
        if lacking := [name for name in there.columns if not here.has(name)]:
            raise UserError(
                f"{here.name} lacks the column {lacking[0]!r}, which {there.name} has. Files that are "
                f"read together need the same columns. {suggest(lacking[0], here.columns)}"
            )
    own = {name: table.column(name).name for name in first.columns}
    cells, written, typed = (
        pd.DataFrame({name: frame[own[name]] for name in own if own[name] in frame})
        for frame in (table.cells, table.written, table.typed)
    )
    return replace(table, cells=cells, written=written, typed=typed)


def _typed_like(first: Table, table: Table, name: str) -> pd.Series:
    """A column of `table`, in the type that it has in `first`."""
    model, cells = first.typed[name], table.cells[name]
    if name in table.typed and infer_dtype(table.typed[name]) == infer_dtype(model):
        return table.typed[name]
    kind = pa.array(model, from_pandas=True).type
    if pa.types.is_dictionary(kind):
        known = first.cells[name].drop_duplicates()
        if (places := pd.Index(known).get_indexer(cells)).min(initial=0) >= 0:
            return model.iloc[known.index[places]]
        kind = kind.value_type
    words = pa.types.is_string(kind) or pa.types.is_large_string(kind)
    absent = cells.str.lower().isin([""] if words else MISSING)
    text = pa.array((table.written[name] if words else cells).mask(absent))
    try:
        values = pc.cast(text, kind).to_pandas()
    except pa.ArrowException:
        if not pa.types.is_integer(kind):
            raise
        values = pc.cast(text, pa.float64()).to_pandas()
    with suppress(ValueError, TypeError):
        if isinstance(model.dtype, pd.api.extensions.ExtensionDtype) and model.dtype != "category":
            return values.astype(model.dtype)
    return values.where(values.notna(), np.nan) if values.dtype == object else values
