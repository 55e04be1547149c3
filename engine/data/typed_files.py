"""Parquet, workbooks and JSON as columns of text, so that they are typed by the same rules as a CSV."""

import io
import json
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ..errors import UserError, abridge
from . import limits
from .grid import ROWS_SAMPLED, Grid, find_header

_NEXT = re.compile(r"\S")


def read_workbook(
    content: bytes, file: str, expect: Sequence[str], names: Sequence[str], most_rows: int
) -> Grid:
    """The one visible sheet that has most of the expected columns."""
    try:
        _check_workbook_size(content, file)
        hidden_rows = _hides_rows(content)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = {
            sheet.name: book.get_sheet_by_name(sheet.name)
            for sheet in book.sheets_metadata
            if (sheet.typ, sheet.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
        }
    except (CalamineError, zipfile.BadZipFile, zlib.error, OSError) as error:
        raise UserError(
            f"{file} is not a readable workbook ({error}). Save it again without a password or, if it is an "
            "archive, unpack it."
        ) from error
    heads = {name: list(_rows(sheet, ROWS_SAMPLED).values()) for name, sheet in sheets.items()}
    headers = {name: find_header(head, expect, names) for name, head in heads.items() if head}
    if not headers:
        raise UserError(f"{file} is empty. Export the table again.")
    best = max(header.fit[0] for header in headers.values())
    name, *others = (name for name, header in headers.items() if header.fit[0] == best)
    if others:
        raise UserError(
            f"{file} has several sheets that could be the table: {abridge(map(repr, [name, *others]))}. "
            "Hide the others, or save the right one as a file of its own."
        )
    header, sheet = headers[name], sheets[name]
    limits.check_table(sheet.height - 1, sheet.width, most_rows, file)
    limits.check_count(sheet.height * sheet.width, limits.OBJECT_CELLS, "cells", file)
    if len(header.names) != sheet.width:
        raise UserError(f"{file} has {sheet.width} columns, but data.columns names {len(names)}. Name each.")
    rows = dict(islice(_rows(sheet).items(), header.titles + header.written, None))
    columns = [_column(cells) for cells in zip(*rows.values(), strict=True)]
    about = f"the sheet {name!r}" + f" of {len(headers)}" * (len(headers) > 1)
    titles, bare = heads[name][: header.titles], not (header.written or names)
    doubts = [f"Only {about} in {file} was read."] * (len(headers) > 1)
    doubts += [f"{file} has hidden or filtered rows, which count like the others."] * hidden_rows
    return Grid(header.names, columns, np.array(list(rows)), "row", about, "", titles, bare, doubts)


def _check_workbook_size(content: bytes, file: str) -> None:
    """A sheet is loaded as one rectangle, so a single far cell would take all memory."""
    if not content.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        limits.check_bytes(sum(member.file_size for member in archive.infolist()), f"{file}, unpacked,")
        for member in archive.infolist():
            with archive.open(member) as part:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)([0-9]+)"', part.read(4096))
            if corner:
                width = sum((letter - 64) * 26**place for place, letter in enumerate(corner[1][::-1]))
                limits.check_count(width * int(corner[2]), limits.CELLS, "cells, empty ones included", file)


def _hides_rows(content: bytes) -> bool:
    if not content.startswith(b"PK"):
        return False
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        sheets = (archive.read(name) for name in archive.namelist() if name.startswith("xl/worksheets/"))
        return any(re.search(rb'<row [^>]*hidden="(1|true)"', sheet) for sheet in sheets)


def _rows(sheet: CalamineSheet, most: int | None = None) -> dict[int, list[str]]:
    """By the number that the spreadsheet shows."""
    rows = ([_text(cell) for cell in row] for row in sheet.to_python(nrows=most))
    return {number: row for number, row in enumerate(rows, (sheet.start or (0,))[0] + 1) if any(row)}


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
                whole = pd.DataFrame(whole, dtype=object).to_dict("records")
        records = whole if isinstance(whole, list) else records
        if all(isinstance(record, list) for record in records):
            records = [dict(zip(records[0], row, strict=True)) for row in records[1:]]
        bare = bool(expect) and all(isinstance(record, str) for record in records)
        if not (records and (bare or all(isinstance(record, dict) for record in records))):
            raise ValueError("it should hold one object for each row")
        frame = pd.DataFrame({expect[0]: records}) if bare else pd.json_normalize(records)
    except (ValueError, TypeError, RecursionError) as error:
        raise UserError(
            f"{file} is not a table in JSON or JSON Lines: {error}. Correct it, or save it as CSV."
        ) from error
    limits.check_table(len(frame), frame.shape[1], most_rows, file)
    columns = [_column(map(_text, frame[name].tolist())) for name in frame]
    return Grid(list(map(_text, frame)), columns, np.arange(len(frame)) + 1, "record", "JSON", bare=bare)


def _json_values(text: str) -> Iterator[Any]:
    # Numbers stay as they are written: a long id would not survive a float.
    decoder, end = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str), 0
    while start := _NEXT.search(text, end):
        value, end = decoder.raw_decode(text, start.start())
        yield value


def _text(cell: Any) -> str:
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", cell.strip())
    if isinstance(cell, bool | list):
        return json.dumps(cell, ensure_ascii=False)
    # A spreadsheet shows 15 digits.
    return "" if pd.isna(cell) else f"{cell:.15g}" if isinstance(cell, float) else str(cell)


def _column(cells: Iterable[str]) -> pa.ChunkedArray:
    return pa.chunked_array([pa.array(list(cells), pa.large_string())])


def read_parquet(content: bytes, file: str, most_rows: int) -> Grid:
    try:
        table = _parquet_table(content, file, most_rows)
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"{file} is not a readable Parquet file ({error}). Save it again.") from error
    names, columns, skipped = [], [], []
    for name, column in zip(table.column_names, table.columns, strict=True):
        try:
            columns.append(pc.utf8_trim_whitespace(column.cast(pa.large_string()).fill_null("")))
            names.append(name.strip())
        except pa.ArrowException:
            skipped.append(name)
    if not names:
        raise UserError(f"{file} has no column of numbers or text. Save it with one value in each cell.")
    left_out = f"; left out, as neither numbers nor text: {abridge(skipped)}" if skipped else ""
    return Grid(names, columns, np.arange(len(table)) + 1, "row", f"Parquet{left_out}")


def _parquet_table(content: bytes, file: str, most_rows: int) -> pa.Table:
    about = pq.read_metadata(pa.BufferReader(content))
    limits.check_table(about.num_rows, about.num_columns, most_rows, file)
    size = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
    limits.check_bytes(size, f"{file}, unpacked,")
    # Text stays in dictionaries until it is measured: one long value in every row takes no room in the file.
    parquet = pq.ParquetFile(pa.BufferReader(content), read_dictionary=range(about.num_columns))
    table = parquet.read(
        [name for name in parquet.schema_arrow.names if not name.startswith("__index_level_")]
    )
    chunks = (
        chunk for column in table.columns if pa.types.is_dictionary(column.type) for chunk in column.chunks
    )
    size = sum(
        pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0 for chunk in chunks
    )
    limits.check_bytes(size, f"{file}, unpacked,")
    return table
