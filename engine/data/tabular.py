"""A table as a source: its label, its ids and its typed input columns."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from ..arrays import Ints, Strings
from ..errors import UserError, abridge
from ..study.data import DataSettings
from ..study.paths import names_function
from ..tasks.base import Labels
from . import limits
from .column_types import (
    Cells,
    TypedColumn,
    as_categories,
    distinct_cells,
    label_cells,
    read_column,
    require_numbers,
    spelling_warning,
)
from .columns import find_column, matching
from .dataset import Column, Source, number_text
from .joining import join_tables
from .labels import read_labels
from .messages import Message
from .numerals import units
from .tables import Table, TableSource, read_table
from .target_leakage import target_leakage_warnings
from .typed_table import differs, from_text, own_values, read_otherwise, unlike_pandas

PROBLEMS_SHOWN = 5
ROW_MARK = "#"
_INDEX = re.compile(r"column 1|Unnamed: 0(\.[0-9]+)*|\.\.\.1")
"""The index of a data frame that pandas or R saved, once or several times."""


def read_data(source: TableSource, data: DataSettings, called: str = "the DataFrame") -> Table:
    """One table of the user's rows, as the settings say to read it."""
    expect = [name for name in (*data.text_columns.values(), data.label or "label", data.id) if name]
    how = data.model_dump(include={"decimal", "encoding", "sheet"})
    return read_table(
        source, expect, names=data.columns, most_rows=limits.ROWS, called=called, run_code=True, **how
    )


def read_tables(paths: Sequence[Path], data: DataSettings) -> Table:
    tables, cells = [], 0
    for path in (*paths, *_validation_table(paths, data)):
        tables.append(read_data(path, data))
        cells += tables[-1].cells.size
        limits.check_count(cells, limits.CELLS, "cells", "data.source")
    return join_tables(tables)


def _validation_table(sources: Sequence[Path], data: DataSettings) -> list[Path]:
    """It is read with the source, as its last file, so that their columns are typed alike."""
    path = data.validation_file
    if path is None:
        return []
    if not (path.is_file() or names_function(path)):
        raise UserError(
            f"data.validation names {path}, but there is no such file. Give the path of a table, a count "
            "such as 500, or a share such as 0.2."
        )
    if any(path.resolve() == source.resolve() for source in sources):
        raise UserError(
            f"{path.name} is in both data.source and data.validation. Give data.validation only rows that "
            "the model was never trained on, and keep them out of data.source."
        )
    return [path]


def table_source(table: Table, data: DataSettings) -> Source:
    limits.check_count(len(table), limits.ROWS, "rows", table.name)
    if table.layout.bare:
        raise UserError(
            f"{table.name} has no columns that can be told apart. Separate its cells with commas, "
            "semicolons, tabs, bars or spaces, as many in the header as in each row, and check that the "
            f"header has {data.label or 'label'!r}."
        )
    if data.label is None and not table.has("label"):
        raise UserError(f"Set data.label to the column to predict. There are: {abridge(table.columns, 30)}.")
    label = find_column(table.columns, data.label or "label", "data.label")
    identifier = None if data.id is None else find_column(table.columns, data.id, "data.id")
    ids, people = sample_ids(table, identifier)
    rows, labels, classes, warnings = _labels(table, label, data)
    unused = {find_column(table.columns, name, "data.drop"): "left out (data.drop)" for name in data.drop}
    above = "" if data.label_above is None else f", whether it is above {number_text(data.label_above)}"
    unused |= {identifier or label: "the id", label: f"the label{above}"}
    for name in filter(_INDEX.fullmatch, table.columns):
        if not matching((*data.numeric, *data.categorical), name) and table.cells[name].str.isdecimal().all():
            unused.setdefault(name, "left out, as an index with no name; data.numeric would keep it")
    typed, frame, retyped = _typed_columns(table, rows, unused, data)
    columns = tuple(each.column for each in typed if each.column is not None)
    if not columns:
        raise UserError(
            f"{table.name} has no column left to predict {label!r} from. "
            + " ".join(each.note for each in typed[:10])
        )
    warnings += [each.warning for each in typed if each.warning]
    warnings += [*target_leakage_warnings(columns, labels), *_duplicate_warnings(columns, labels)]
    otherwise = read_otherwise(table, frame)
    notes = (*table.notes, *(each.note for each in typed), *unlike_pandas(otherwise))
    kept = table.cells
    if len(rows) < len(table):
        kept, frame = (each.take(rows).reset_index(drop=True) for each in (kept, frame))
    left_out = tuple(
        name for name, each in zip(table.columns, typed, strict=True) if not (each.column or name in unused)
    )
    source = Source(
        table.name,
        columns,
        labels,
        classes,
        ids[rows],
        None,
        kept,
        notes,
        tuple(warnings),
        left_out,
        task=data.named_task,
        unlike_pandas=tuple(otherwise),
    )
    source = replace(source, frame=frame, retyped=tuple(name for name in retyped if name not in left_out))
    return with_held_out(with_people(source, people, rows), table, rows, data)


def with_people(source: Source, people: Strings | None, rows: Ints) -> Source:
    if people is None:
        return source
    note = (
        f"The {len(rows):,} rows are those of {len(set(people[rows])):,} people, as ids repeat. A person's "
        f"rows are called ID{ROW_MARK}1, ID{ROW_MARK}2 and so on, and are held out or erased together."
    )
    return replace(source, people=people[rows], notes=(*source.notes, note))


def with_held_out(source: Source, table: Table, rows: Ints, data: DataSettings) -> Source:
    """`source` is made of these `rows` of what `read_tables` gave."""
    if data.validation_file is None or len(table.files) == 1:
        return source
    return replace(source, held_out=rows >= table.files[-1][0])


def sample_ids(table: Table, column: str | None) -> tuple[Strings, Strings | None]:
    """Each row's own id; and its person's, if an id repeats within one file."""
    if column is None:
        return np.arange(len(table)).astype(str), None
    codes, ids = table.distinct(column)
    files = np.searchsorted([first for first, _ in table.files], np.arange(len(table)), "right")
    if pd.Index(files * len(ids) + codes).has_duplicates:
        turns = pd.Series(codes).groupby(codes).cumcount().to_numpy() + 1
        return np.char.add(np.char.add(ids[codes], ROW_MARK), turns.astype(str)), ids[codes]
    try:
        # Each file may number its own rows, and then equal ids are other people.
        table.refuse_repeats(codes, column)
    except UserError as error:
        raise UserError(f"{error} If these are one person's rows, put them into one file.") from error
    return ids, None


def _labels(table: Table, label: str, data: DataSettings) -> tuple[Ints, Labels, tuple[str, ...], list[str]]:
    """The rows that have a label, those labels, the classes, and warnings."""
    cells = label_cells(table, label, data.missing)
    rows = np.flatnonzero(~cells.absent[cells.codes])
    what = f"The label column {label!r}"
    if not len(rows):
        raise UserError(f"{what} is empty. Choose another in data.label.")
    task = data.named_task
    labels: Labels
    classes: tuple[str, ...]
    if data.label_above is not None or not task.has_classes:
        require_numbers(cells, "")
    if data.label_above is not None:
        numbers, bound = cells.numbers[cells.codes[rows]], number_text(data.label_above)
        if not numbers.min() <= data.label_above < numbers.max():
            raise UserError(
                f"{what} runs from {number_text(numbers.min())} to {number_text(numbers.max())}, so "
                f"data.label_above = {bound} puts every row in one class. Choose a number in between."
            )
        labels, classes = (numbers > data.label_above).astype(np.int64), (f"<={bound}", f">{bound}")
    else:
        values = (
            cells.numbers
            if not task.has_classes or _plain_numbers(cells)
            else cells.values.to_numpy(dtype=object)
        )
        labels, classes = read_labels(values[cells.codes[rows]], what, task)
    warnings = [warning] if (warning := spelling_warning(label, classes)) else []
    if len(rows) < len(table):
        marks = abridge(map(repr, cells.values[cells.absent]))
        text = (
            f"{len(table) - len(rows):,} of {len(table):,} rows have no {label!r} ({marks}) and are left "
            f"out, the first in {cells.where(cells.absent)}. The other rows keep "
            "their ids."
        )
        warnings.append(Message(text, [f"({marks})"]))
    return rows, labels, classes, warnings


def _plain_numbers(cells: Cells) -> bool:
    """Whether labels lose nothing as numbers: 2 and 2.0 are one class, but 1.1 and 1.10 are two."""
    written = cells.values[~cells.absent]
    spellings = written.str.replace(r"^\+|[.,]0+$", "", regex=True).nunique()
    same = spellings == len({number_text(number) for number in cells.numbers[~cells.absent]})
    return same and not cells.words.any() and (units(written) == "").all()


def _typed_columns(
    table: Table, rows: Ints, unused: dict[str, str], data: DataSettings
) -> tuple[list[TypedColumn], pd.DataFrame, list[str]]:
    """Every column with its type, `Source.frame` and `Source.retyped`; or every problem at once."""
    forced: dict[str, Literal["number", "category"]] = {
        find_column(table.columns, name, "data.numeric"): "number" for name in data.numeric
    }
    for name in (find_column(table.columns, name, "data.categorical") for name in data.categorical):
        if forced.setdefault(name, "category") == "number":
            raise UserError(f"{name!r} is in both data.numeric and data.categorical. Keep it in one.")
    typed, frame, retyped, problems = [], {}, [], []
    for name in table.columns:
        if name in unused:
            typed.append(TypedColumn(None, f"{name}: {unused[name]}."))
            continue
        own = name in table.typed and name not in forced
        try:
            cells = distinct_cells(table, name, data.missing, numbers=forced.get(name) != "category")
            typed.append(read_column(cells, rows, forced.get(name)))
        except UserError as error:
            if not own or pd.api.types.is_numeric_dtype(table.typed[name]):
                problems.append(str(error))
                continue
            # The table itself says that it is text.
            cells = distinct_cells(table, name, data.missing, numbers=False)
            typed.append(as_categories(cells, rows, guess=True))
        frame[name] = from_text(cells, forced.get(name))
        if own:
            values = own_values(cells, data.missing)
            retyped += [name] * bool(values.dtype == "category" or differs(values, frame[name]).any())
            frame[name] = values
    if problems:
        more = len(problems) - PROBLEMS_SHOWN
        raise UserError("\n".join(problems[:PROBLEMS_SHOWN] + [f"And {more} more column(s)."] * (more > 0)))
    return typed, pd.DataFrame(frame), retyped


def _duplicate_warnings(columns: Sequence[Column], labels: Labels) -> list[str]:
    frame = pd.DataFrame(dict(enumerate([labels, *(column.values for column in columns)])), copy=False)
    count = int(pd.util.hash_pandas_object(frame, index=False).duplicated().sum())
    if not count:
        return []
    return [
        f"{count:,} row(s) duplicate an earlier one in the label and every input. Each is kept as a sample "
        "of its own; a copy in the training set hides part of its twin's leakage."
    ]
