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
from .grid import ROWS_SAMPLED, Grid, find_header

_NEXT = re.compile(r"\S")
_ONE_TYPE = ("string", "integer", "floating", "mixed-integer-float", "boolean", "date", "datetime")


def read_frame(frame: pd.DataFrame, description: str, arrays: Sequence[Any] = ()) -> Grid:
    """A named index counts as columns. `arrays` are the columns in Arrow, where they came from there."""
    frame = frame.reset_index([name for name in frame.index.names if name not in (None, *frame.columns)])
    names, columns, typed, skipped = list[str](), [], {}, []
    for place, (name, column) in enumerate(frame.reset_index(drop=True).items()):
        try:
            array = arrays[place] if arrays else pa.array(column, from_pandas=True)
        except (pa.ArrowException, OverflowError):
            text = column.astype("string")  # Numbers among words, which are read as in a CSV.
        else:
            if pa.types.is_nested(array.type) or pa.types.is_binary(array.type):
                skipped.append(str(name))
                continue
            typed[len(names)] = column
            try:
                text = pd.Series(pd.arrays.ArrowStringArray(pc.cast(array, pa.large_string())))
            except pa.ArrowException:
                text = column.astype("string")
        names.append(str(name))
        columns.append(text.astype("string[pyarrow]").fillna(""))
    description += f"; left out, as neither numbers nor text: {abridge(skipped)}" * bool(skipped)
    return Grid(names, columns, range(1, len(frame) + 1), "row", description, typed)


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
    heads = {
        name: [[_shown(cell).strip() for cell in row] for row in _rows(sheet, ROWS_SAMPLED).values()]
        for name, sheet in sheets.items()
    }
    headers = {name: find_header(head, expect, names) for name, head in heads.items() if head}
    if not headers:
        raise UserError(f"{file} is empty. Export the table again.")

    def fit(name: str) -> tuple[int, bool]:
        """A glossary has the columns' names too, but in rows below a header of its own."""
        *above, own = (sum(map(bool, row)) for row in heads[name][: headers[name].titles + 1])
        return headers[name].fit[0], max(above, default=0) < max(own, 2)

    best = max(map(fit, headers))
    name, *others = (name for name in headers if fit(name) == best)
    if others:
        raise UserError(
            f"{file} has several sheets that could be the table: {abridge(map(repr, [name, *others]))}. Hide "
            "the others or, for your data, name the right one with --sheet (data.sheet in a study file)."
        )
    header, sheet = headers[name], sheets[name]
    limits.check_table(sheet.height - 1, sheet.width, most_rows, file)
    limits.check_count(sheet.height * sheet.width, limits.OBJECT_CELLS, "cells", file)
    if len(header.names) != sheet.width:
        raise UserError(f"{file} has {sheet.width} columns, but data.columns names {len(names)}. Name each.")
    rows = dict(islice(_rows(sheet).items(), header.titles + header.written, None))
    about = f"the sheet {name!r}" + f" of {len(headers)}" * (len(headers) > 1)
    doubts = [f"Only {about} in {file} was read."] * (len(headers) > 1)
    doubts += [f"{file} has hidden or filtered rows, which count like the others."] * hidden_rows
    texts, typed = _from_cells(list(zip(*rows.values(), strict=True)), _shown)
    grid = Grid(header.names, texts, list(rows), "row", about, typed, doubts=doubts)
    return replace(grid, titles=heads[name][: header.titles], bare=not (header.written or names))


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
    """Objects, in an array or one after another; rows under a header; an object of columns; or ids."""
    limits.check_count(text.count(","), limits.OBJECT_CELLS, "cells", file)
    try:
        records: Any = list(_json_values(text))
        # An array may stand alone, or be the only one in an object such as {"count": 2, "data": […]}.
        whole = records[0] if len(records) == 1 else records
        if isinstance(whole, dict):
            arrays = [part for part in whole.values() if isinstance(part, list) and part]
            if {"columns", "data"} <= whole.keys():
                whole = [whole["columns"], *whole["data"]]
            elif len(arrays) == 1 and isinstance(arrays[0][0], dict):
                whole = arrays[0]
            elif any(isinstance(part, list | dict) for part in whole.values()):
                limits.check_count(len(whole), limits.COLUMNS, "columns", file)
                whole = pd.DataFrame(whole, dtype=object).to_dict("records")
        records = whole if isinstance(whole, list) else records
        if all(isinstance(record, list) for record in records):
            records = [dict(zip(records[0], row, strict=True)) for row in records[1:]]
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
    texts, typed = _from_cells([[row.get(name) for row in rows] for name in names], _text)
    return Grid(names, texts, range(1, len(rows) + 1), "record", "JSON", typed, bare=bare)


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
    columns: Sequence[Sequence[Any]], text: Callable[[Any], str]
) -> tuple[list[pd.Series], dict[int, pd.Series]]:
    """Each column's text, and the values of those whose cells are all of one type."""
    typed = {}
    for place, cells in enumerate(columns):
        if (kind := pd.api.types.infer_dtype(cells, skipna=True)) in _ONE_TYPE:
            with suppress(ValueError, OverflowError, pa.ArrowException):
                own = pd.Series([np.nan if cell is None else cell for cell in cells])
                pa.array(own := pd.to_datetime(own) if kind.startswith("date") else own, from_pandas=True)
                typed[place] = own
    return [pd.Series(list(map(text, cells)), dtype="string[pyarrow]") for cells in columns], typed


def _text(cell: Any) -> str:
    if isinstance(cell, bool | list):
        return json.dumps(cell, ensure_ascii=False)
    return cell if isinstance(cell, str) else "" if pd.isna(cell) else str(cell)


def _shown(cell: Any) -> str:
    """A spreadsheet shows 15 digits."""
    return f"{cell:.15g}" if isinstance(cell, float) else _text(cell)
