"""Tables whose columns have types of their own: workbooks, JSON, Parquet and DataFrames."""

import io
import json
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ..errors import UserError, abridge
from . import limits
from .columns import matching
from .grid import ROWS_SAMPLED, Grid, Layout, find_header

_NEXT = re.compile(r"\S")
_ONE_TYPE = ("string", "integer", "floating", "mixed-integer-float", "boolean", "date", "datetime")


def read_frame(frame: pd.DataFrame, description: str, arrays: Sequence[Any] = ()) -> Grid:
    """A named index counts as columns. `arrays` are the columns in Arrow, where they came from there."""
    frame = frame.reset_index([name for name in frame.index.names if name not in (None, *frame.columns)])
    names, columns, typed, skipped = list[str](), [], {}, []
    for place, (name, column) in enumerate(frame.reset_index(drop=True).items()):
        text = column  # Numbers among words have no type, and are read as in a CSV.
        with suppress(pa.ArrowException, OverflowError):
            array = arrays[place] if arrays else pa.array(column, from_pandas=True)
            if pa.types.is_nested(array.type) or pa.types.is_binary(array.type):
                skipped.append(str(name))
                continue
            typed[len(names)] = column
            text = pd.Series(pd.arrays.ArrowStringArray(pc.cast(array, pa.large_string())))
        names.append(str(name))
        columns.append(text.astype("string[pyarrow]").fillna(""))
    description += f"; left out, as neither numbers nor text: {abridge(skipped)}" * bool(skipped)
    return Grid(Layout(names, description), range(1, len(frame) + 1), columns, typed)


def read_parquet(content: bytes, file: str, most_rows: int) -> Grid:
    try:
        about = pq.read_metadata(pa.BufferReader(content))
        limits.check_table(about.num_rows, about.num_columns, most_rows, file)
        size = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
        limits.check_bytes(size, f"{file}, unpacked,")
        # Measured in dictionaries first: one long value in every row takes no room in the file.
        packed = pq.ParquetFile(pa.BufferReader(content), read_dictionary=range(about.num_columns)).read()
        coded = (part for each in packed.columns if pa.types.is_dictionary(each.type) for part in each.chunks)
        size = sum(
            pc.sum(pc.binary_length(each.dictionary).take(each.indices)).as_py() or 0 for each in coded
        )
        limits.check_bytes(size, f"{file}, unpacked,")
        table = pq.ParquetFile(pa.BufferReader(content)).read()
        names = [name for name in table.column_names if not name.startswith("__index_level_")]
        frame = table.to_pandas().rename(columns=str)
        frame = frame.reset_index([name for name in frame.index.names if name in names], drop=False)
        return read_frame(frame[names].reset_index(drop=True), "Parquet", table.select(names).columns)
    except (pa.ArrowException, OSError, ValueError, KeyError) as error:
        raise UserError(f"{file} is not a readable Parquet file ({error}). Save it again.") from error


def read_workbook(
    content: bytes, file: str, expect: Sequence[str], names: Sequence[str], most_rows: int, chosen: str | None
) -> Grid:
    """The `chosen` sheet, or else the one visible sheet whose header has most of the expected columns."""
    try:
        hidden_rows = content.startswith(b"PK") and _checked_for_hidden_rows(content, file)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
        titles = [each.name for each in book.sheets_metadata if (each.typ, each.visible) == shown]
        if chosen is not None and not (titles := matching(book.sheet_names, chosen)):
            raise UserError(f"{file} has no sheet {chosen!r}. It has {abridge(map(repr, book.sheet_names))}.")
        sheets = {name: book.get_sheet_by_name(name) for name in titles}
    except (CalamineError, zipfile.BadZipFile, zlib.error, OSError) as error:
        raise UserError(
            f"{file} is not a readable workbook ({error}). Save it again without a password or, if it is an "
            "archive, unpack it."
        ) from error
    layouts = {
        name: find_header(head, expect, names)
        for name, sheet in sheets.items()
        if (head := [list(map(_shown, row)) for row in _rows(sheet, ROWS_SAMPLED).values()])
    }
    if not layouts:
        raise UserError(f"{file} is empty. Export the table again.")
    best = max(map(_fit, layouts.values()))
    name, *others = (name for name, layout in layouts.items() if _fit(layout) == best)
    if others:
        raise UserError(
            f"{file} has several sheets that could be the table: {abridge(map(repr, [name, *others]))}. Hide "
            "the others or, for your data, name the right one with --sheet (data.sheet in a study file)."
        )
    layout, sheet = layouts[name], sheets[name]
    limits.check_table(sheet.height - 1, sheet.width, most_rows, file)
    limits.check_count(sheet.height * sheet.width, limits.OBJECT_CELLS, "cells", file)
    if len(layout.names) != sheet.width:
        raise UserError(f"{file} has {sheet.width} columns, but data.columns names {len(names)}. Name each.")
    rows = dict(islice(_rows(sheet).items(), layout.start, None))
    about = f"the sheet {name!r}" + f" of {len(layouts)}" * (len(layouts) > 1)
    doubts = [f"Only {about} in {file} was read."] * (len(layouts) > 1)
    doubts += [f"{file} has hidden or filtered rows, which count like the others."] * hidden_rows
    columns = list(zip(*rows.values(), strict=True))
    return _from_cells(replace(layout, description=about, doubts=doubts), list(rows), columns, _shown)


def _fit(layout: Layout) -> tuple[int, bool]:
    """A glossary has the columns' names too, but in rows below a header of its own."""
    own, *above = (sum(map(bool, row)) for row in (layout.names, *layout.titles))
    return layout.found, max(above, default=0) < max(own, 2)


def _checked_for_hidden_rows(content: bytes, file: str) -> bool:
    """A sheet is loaded as one rectangle, so a single far cell would take all memory."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        limits.check_bytes(sum(member.file_size for member in archive.infolist()), f"{file}, unpacked,")
        hidden = False
        for part in map(archive.read, archive.namelist()):
            hidden |= bool(re.search(rb'<row [^>]*hidden="(1|true)"', part))
            if corner := re.search(rb'<dimension ref="\w+:([A-Z]+)([0-9]+)"', part[:4096]):
                width = sum((letter - 64) * 26**place for place, letter in enumerate(corner[1][::-1]))
                limits.check_count(width * int(corner[2]), limits.CELLS, "cells, empty ones included", file)
    return hidden


def _rows(sheet: CalamineSheet, most: int | None = None) -> dict[int, list[Any]]:
    """By the number that the spreadsheet shows. A workbook stores whole numbers as floats too."""

    def value(cell: Any) -> Any:
        whole = isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**63
        return int(cell) if whole else None if cell == "" else cell

    rows = enumerate(sheet.to_python(nrows=most), (sheet.start or (0,))[0] + 1)
    return {number: list(map(value, row)) for number, row in rows if any(str(cell).strip() for cell in row)}


def read_json(text: str, file: str, expect: Sequence[str], most_rows: int) -> Grid:
    limits.check_count(text.count(","), limits.OBJECT_CELLS, "cells", file)
    try:
        values = list(_json_values(text))
        records = _records(values[0] if len(values) == 1 else values, file)
        if bare := bool(expect) and all(type(record) in (str, int, float) for record in records):
            records = [{expect[0]: record} for record in records]
        if not (records and all(isinstance(record, dict) for record in records)):
            raise ValueError("it should hold one object for each row")
        rows = [dict(_flat(record)) for record in records]
    except (ValueError, TypeError, RecursionError) as error:
        raise UserError(
            f"{file} is not a table in JSON or JSON Lines: {error}. Correct it, or save it as CSV."
        ) from error
    names = list(dict.fromkeys(chain.from_iterable(rows)))
    limits.check_table(len(rows), len(names), most_rows, file)
    limits.check_count(len(rows) * len(names), limits.OBJECT_CELLS, "cells", file)
    columns = [[row.get(name) for row in rows] for name in names]
    return _from_cells(Layout(names, "JSON", "record", bare=bare), range(1, len(rows) + 1), columns, _text)


def _records(whole: Any, file: str) -> list[Any]:
    """Rows may be objects, or arrays under a header. An object may hold them, or the columns."""
    match whole:
        case {"columns": names, "data": rows}:
            return _records([names, *rows], file)
        case [list(names), *rows] if all(isinstance(row, list) for row in rows):
            return [dict(zip(names, row, strict=True)) for row in rows]
        case dict() if any(isinstance(part, list | dict) for part in whole.values()):
            arrays = [part for part in whole.values() if isinstance(part, list) and part]
            if len(arrays) == 1 and isinstance(arrays[0][0], dict):
                return arrays[0]
            limits.check_count(len(whole), limits.COLUMNS, "columns", file)
            return pd.DataFrame(whole, dtype=object).to_dict("records")
    return whole if isinstance(whole, list) else [whole]


def _json_values(text: str) -> Iterator[Any]:
    decoder, end = json.JSONDecoder(), 0
    while start := _NEXT.search(text, end):
        value, end = decoder.raw_decode(text, start.start())
        yield value


def _flat(record: dict[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Named and ordered as by `pandas.json_normalize`, which cannot be stopped at a limit."""
    for key, value in sorted(record.items(), key=lambda item: not prefix and isinstance(item[1], dict)):
        yield from _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else [(f"{prefix}{key}", value)]


def _from_cells(
    layout: Layout, lines: Sequence[int], columns: Sequence[Sequence[Any]], text: Callable[[Any], str]
) -> Grid:
    """A column keeps its values where they are all of one type."""
    typed = {}
    for place, cells in enumerate(columns):
        if (kind := pd.api.types.infer_dtype(cells, skipna=True)) in _ONE_TYPE:
            with suppress(ValueError, OverflowError, pa.ArrowException):
                own = pd.Series([np.nan if cell is None else cell for cell in cells])
                pa.array(own := pd.to_datetime(own) if kind.startswith("date") else own, from_pandas=True)
                typed[place] = own
    texts = [pd.Series(list(map(text, cells)), dtype="string[pyarrow]") for cells in columns]
    return Grid(layout, lines, texts, typed)


def _text(cell: Any) -> str:
    if isinstance(cell, bool | list):
        return json.dumps(cell, ensure_ascii=False)
    return cell if isinstance(cell, str) else "" if pd.isna(cell) else str(cell)


def _shown(cell: Any) -> str:
    """A spreadsheet shows 15 digits."""
    return f"{cell:.15g}" if isinstance(cell, float) else _text(cell)
