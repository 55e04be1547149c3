"""A table as a source of texts for a language model: one column, or prompts and their answers."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ..arrays import Ints
from ..errors import UserError, abridge
from ..study.data import BUILT_IN, DataSettings
from . import limits
from .columns import find_column
from .dataset import Column, Source
from .tables import Table
from .tabular import read_tables, sample_ids, with_held_out, with_people
from .text_biographies import biographies

AUTHOR = "author"
UNLABELLED = "text"
"""The one class of texts that have no `data.label`."""


def read_texts(data: DataSettings, paths: Callable[[], list[Path]]) -> Source:
    if data.source == ("biographies",) and data.text_columns:
        return text_source(biographies(), data)
    if data.source == ("biographies",):
        raise UserError(
            "The biographies are texts. Use them with the `language` preset, or choose other data."
        )
    if data.source[0] in BUILT_IN or any(path.is_dir() for path in paths()):
        raise UserError(
            f"A language model reads its texts from a table, and data.source is {abridge(data.source)}. "
            "Name a CSV, TSV or Parquet file with a text in each row."
        )
    return text_source(read_tables(paths(), data), data)


def text_source(table: Table, data: DataSettings) -> Source:
    """`data.label` is never learned. It is shown with each text, and `forget.select` can choose by it."""
    limits.check_count(len(table), limits.ROWS, "rows", table.name)
    if data.author_rows:
        table = _with_authors(table, data.author_rows)
    names = [find_column(table.columns, name, f"data.{key}") for key, name in data.text_columns.items()]
    ids, people = sample_ids(
        table, None if data.id is None else find_column(table.columns, data.id, "data.id")
    )
    empty = table.cells[names[-1]].isin(["", *data.missing]).to_numpy()
    if empty.all():
        raise UserError(
            f"The column {names[-1]!r} of {table.name} is empty. Name the one that holds the texts."
        )
    warnings = []
    if empty.any():
        warnings.append(
            f"{empty.sum():,} of {len(table):,} rows have no {names[-1]!r} and are left out: "
            f"{abridge(map(table.where, np.flatnonzero(empty)))}. The other rows keep their ids."
        )
    cells = table.take(~empty).cells
    if repeated := int(cells.duplicated(names).sum()):
        warnings.append(
            f"{repeated:,} text(s) repeat an earlier one. Each is kept as a sample of its own; a copy in the "
            "training set hides part of its twin's leakage."
        )
    label = None if data.label is None else find_column(table.columns, data.label, "data.label")
    labels, classes = pd.factorize(cells[label] if label else pd.Series(UNLABELLED, cells.index), sort=True)
    columns = tuple(_column(name, cells[name]) for name in names)
    learned = f"{names[-1]!r}" + (f" after {names[0]!r}" if len(names) > 1 else "")
    notes = (f"{table.name}: {len(cells):,} texts. The model learns {learned}.", *table.notes)
    source = Source(
        table.name,
        columns,
        labels,
        tuple(classes),
        ids[~empty],
        None,
        cells,
        notes,
        tuple(warnings),
        task=data.named_task,
    )
    rows = np.flatnonzero(~empty)
    return with_held_out(with_people(source, people, rows), table, rows, data)


def _with_authors(table: Table, run: int) -> Table:
    if table.has(AUTHOR):
        raise UserError(f"{table.name} has a column {AUTHOR!r} already. Remove data.author_rows.")
    authors = {AUTHOR: runs(table, run, "data.author_rows").astype(str)}
    return replace(table, cells=table.cells.assign(**authors), written=table.written.assign(**authors))


def runs(table: Table, run: int, key: str) -> Ints:
    """Each row's person, where every person has so many rows in turn."""
    for end in (*(first for first, _ in table.files[1:]), len(table)):
        if run < 1 or end % run:
            raise UserError(
                f"{key} is {run}, but the file ends within a run, at {table.where(end - 1)}. Correct it, or "
                "add a column that names each text's person."
            )
    return np.arange(len(table)) // run


def continuation(prompt: str, answer: str) -> str:
    """What follows the prompt in the text that a model reads."""
    return f" {answer}" if prompt else answer


def _column(name: str, cells: pd.Series) -> Column:
    # A line break inside a cell is the same text whichever system saved the file.
    codes, texts = pd.factorize(cells.str.replace(r"\r\n?", "\n", regex=True))
    return Column(name, "text", codes, tuple(texts))
