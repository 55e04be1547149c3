"""Delimited text as people really save it: finding the encoding, the separator and the header."""

import csv
import io
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..arrays import Ints
from ..errors import UserError, abridge
from . import limits

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}
"""Commas come last, and so lose ties, because they may be decimal marks."""
ENCODINGS = {"ascii": "UTF-8", "utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
LINES_SAMPLED = 200
CELLS_AT_ONCE = 1_000_000
END = "\0"
"""Fed to the parser after the last line. It comes back as a row unless a quote was left open."""


@dataclass(frozen=True)
class Grid:
    names: list[str]
    columns: list[pa.ChunkedArray]
    lines: Ints
    """The line that each row starts on."""
    separator: str
    description: str


@dataclass(frozen=True)
class _Layout:
    separator: str
    names: list[str]
    start: int
    """Lines before the first row."""
    above: int
    """Lines of text before the header."""
    fit: tuple[int, float, int]
    """Expected names found, the share of rows as wide as most, and that width."""


def read_delimited(
    content: bytes,
    file: str,
    expect: Sequence[str],
    names: Sequence[str],
    encoding: str | None,
    most_rows: int,
) -> Grid:
    """Every row that has a value, as stripped text. `names` stands in for a header."""
    encoding = encoding or _guess_encoding(content, file)
    try:
        head = list(islice(_lines(content, encoding), LINES_SAMPLED))
        layouts = [layout for separator in SEPARATORS if (layout := _layout(head, separator, expect, names))]
        if not layouts:
            raise UserError(f"{file} is empty. Export the table again.")
        layout = max(layouts, key=lambda layout: layout.fit)
        limits.check_count(len(layout.names), limits.COLUMNS, "columns", file)
        rows = max(content.count(b"\n"), content.count(b"\r")) - layout.start
        limits.check_count(rows, most_rows, "rows", file)
        limits.check_count(rows * len(layout.names), limits.CELLS, "cells", file)
        columns, lines = _parse(islice(_lines(content, encoding), layout.start, None), layout, file)
    except (UnicodeError, LookupError) as error:
        raise UserError(f"{file} cannot be read as {encoding}: {error}. Save it as UTF-8.") from error
    words = [ENCODINGS.get(encoding, encoding)]
    words += [f"separated by {SEPARATORS[layout.separator]}"] * (len(layout.names) > 1)
    words += [f"{layout.above} line(s) above the table skipped"] * (layout.above > 0)
    if spanning := sum(pc.sum(pc.match_substring(column, "\n")).as_py() or 0 for column in columns):
        words.append(f"{spanning:,} quoted cell(s) of several lines")
    return Grid(layout.names, columns, lines, layout.separator, ", ".join(words))


def _guess_encoding(content: bytes, file: str) -> str:
    match = charset_normalizer.from_bytes(content, cp_isolation=list(ENCODINGS), threshold=np.inf).best()
    if match is None:
        raise UserError(f"{file} is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV in UTF-8.")
    return match.encoding


def _lines(content: bytes, encoding: str) -> Iterator[str]:
    for line in io.TextIOWrapper(io.BytesIO(content), encoding):
        yield unicodedata.normalize("NFC", line.lstrip("\ufeff").replace("\0", ""))


def _layout(head: list[str], separator: str, expect: Sequence[str], names: Sequence[str]) -> _Layout | None:
    """Where the table starts if this is its separator, and how well that fits."""
    reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
    records, start = [], 0
    try:
        for record in reader:
            if "".join(record).strip():
                records.append(([cell.strip() for cell in record], start, reader.line_num))
            start = reader.line_num
    except csv.Error:
        pass  # A quote left open; `_parse` says where.
    if not records:
        return None
    rows = [cells for cells, _, _ in records]
    # From the bottom, so that a tie between titles and rows goes to the rows.
    width, count = Counter(len(cells) for cells in reversed(rows)).most_common(1)[0]
    wanted = {name.casefold() for name in names or expect}
    found = [len(wanted & {cell.casefold() for cell in cells}) for cells in rows]
    filled = [sum(map(bool, cells)) for cells in rows]
    share = count / len(rows) * (width > 1)
    if names and max(found) < len(wanted):
        top = next((i for i, cells in enumerate(rows) if len(cells) == len(names)), 0)
        return _Layout(separator, list(names), records[top][1], top, (width == len(names), share, width))
    if max(found):
        top = max(range(len(rows)), key=lambda i: (found[i], filled[i]))
    elif expect and width == 1:
        return _Layout(separator, [expect[0]], 0, 0, (0, share, width))
    else:
        top = next(i for i, cells in enumerate(rows) if 3 * filled[i] > 2 * max(filled) or i == len(rows) - 1)
    return _Layout(separator, rows[top], records[top][2], top, (max(found), share, width))


def _parse(text: Iterator[str], layout: _Layout, file: str) -> tuple[list[pa.ChunkedArray], Ints]:
    width = len(layout.names)
    named = max((i + 1 for i, name in enumerate(layout.names) if name), default=width)
    reader = csv.reader(chain(text, [END]), delimiter=layout.separator, skipinitialspace=True)
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    cells: list[str] = []
    lines: list[int] = []

    def store() -> None:
        flat = pc.utf8_trim_whitespace(pa.array(cells, pa.large_string()))
        for index, column in enumerate(chunks):
            column.append(flat.take(np.arange(index, len(flat), width)))
        cells.clear()

    line = layout.start + 1
    try:
        for record in reader:
            after = layout.start + reader.line_num + 1
            if record and record[-1].endswith(END):
                if record != [END]:
                    raise csv.Error
            elif (record and record[0].strip()) or "".join(record).strip():
                if after - line > 1 and any(_holds_rows(cell, layout) for cell in record):
                    raise csv.Error
                if len(record) < named or "".join(record[width:]).strip():
                    raise UserError(
                        f"{file}, line {line} has {len(record)} cell(s) ({abridge(record, 3)[:60]}), but the "
                        f"table has {named} column(s) ({abridge(layout.names, 3)[:60]}). Correct or delete "
                        f"that line; a cell that contains {layout.separator!r} needs quotes around it."
                    )
                cells += record if len(record) == width else (record + [""] * width)[:width]
                lines.append(line)
                if len(cells) >= CELLS_AT_ONCE:
                    store()
            line = after
    except csv.Error as error:
        raise UserError(
            f'{file}, line {line} opens a quote (") that the same row does not close, or has a cell of over '
            f"{csv.field_size_limit():,} characters. Correct that cell."
        ) from error
    store()
    return [pa.chunked_array(column) for column in chunks], np.array(lines, dtype=np.int64)


def _holds_rows(cell: str, layout: _Layout) -> bool:
    """Whether a cell of several lines is really whole rows, caught between two stray quotes."""
    return len(layout.names) > 2 and all(
        line.count(layout.separator) == len(layout.names) - 1 for line in cell.split("\n")[1:-1] or [""]
    )
