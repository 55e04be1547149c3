"""Delimited text as people really save it: finding the encoding, the separator and the header."""

import csv
import io
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..arrays import Ints
from ..errors import UserError, abridge
from . import limits
from .grid import ROWS_SAMPLED, Grid, Header, find_header

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
"""Commas lose ties with those before them, because they may be decimal marks."""
ENCODINGS = {
    "ascii": "UTF-8",
    "utf_8": "UTF-8",
    "utf_16": "UTF-16",
    "cp1252": "Windows-1252 (if letters look wrong, set data.encoding or save it as UTF-8)",
}
CELLS_AT_ONCE = 1_000_000
END = "\0"
"""Fed to the parser after the last line. It comes back as a row unless a quote was left open."""


@dataclass(frozen=True)
class _Layout:
    separator: str
    header: Header
    titles: list[list[str]]
    start: int
    """Lines before the first row."""


def read_delimited(
    content: bytes,
    file: str,
    expect: Sequence[str],
    names: Sequence[str],
    encoding: str | None,
    most_rows: int,
) -> Grid:
    """Every row that has a value. `names` stands in for a header."""
    encoding = encoding or guess_encoding(content, file)
    head = list(islice(text_lines(content, encoding, file), ROWS_SAMPLED))
    layouts = [layout for separator in SEPARATORS if (layout := _layout(head, separator, expect, names))]
    if not layouts:
        raise UserError(f"{file} is empty. Export the table again.")
    layout = max(layouts, key=_preference)
    header, separator = layout.header, layout.separator
    rows = max(content.count(b"\n"), content.count(b"\r")) - layout.start
    limits.check_table(rows, len(header.names), most_rows, file)
    columns, lines = _parse(islice(text_lines(content, encoding, file), layout.start, None), layout, file)
    words = [ENCODINGS.get(encoding, encoding)]
    words += [f"separated by {SEPARATORS[separator]}"] * (len(header.names) > 1)
    if spanning := sum(pc.sum(pc.match_substring(column, "\n")).as_py() or 0 for column in columns):
        words.append(f"{spanning:,} quoted cell(s) of several lines")
    bare = not (header.written or names)
    return Grid(header.names, columns, lines, "line", ", ".join(words), separator, layout.titles, bare)


def guess_encoding(content: bytes, file: str) -> str:
    """The first of `ENCODINGS` that fits. The library's favourite can be Windows-1252 for valid UTF-8."""
    order = list(ENCODINGS)
    fits = charset_normalizer.from_bytes(
        content, cp_isolation=order, threshold=np.inf, preemptive_behaviour=False
    )
    match = min(fits, key=lambda each: order.index(each.encoding), default=None)
    if match is None:
        raise UserError(
            f"{file} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8 or, for a study's data, "
            "set data.encoding."
        )
    return match.encoding


def text_lines(content: bytes, encoding: str, file: str) -> Iterator[str]:
    try:
        for line in io.TextIOWrapper(io.BytesIO(content), encoding):
            yield unicodedata.normalize("NFC", line.lstrip("\ufeff").replace("\0", ""))
    except (UnicodeError, LookupError) as error:
        raise UserError(f"{file} cannot be read as {encoding}: {error}. Save it as UTF-8.") from error


def _layout(head: list[str], separator: str, expect: Sequence[str], names: Sequence[str]) -> _Layout | None:
    """Where the table starts if this is its separator."""
    reader = csv.reader(
        map(str.strip, head) if separator == " " else head, delimiter=separator, skipinitialspace=True
    )
    rows, spans, start = [], [], 0
    with suppress(csv.Error):  # A quote left open; `_parse` says where.
        for record in reader:
            if "".join(record).strip():
                rows.append([cell.strip() for cell in record])
                spans.append((start, reader.line_num))
            start = reader.line_num
    if not rows:
        return None
    header = find_header(rows, expect, names)
    return _Layout(separator, header, rows[: header.titles], spans[header.titles][header.written])


def _preference(layout: _Layout) -> tuple[float, ...]:
    """Spaces occur inside cells too. They separate only even columns that nothing else explains."""
    found, share, width = layout.header.fit
    if layout.separator != " ":
        return found, share, width
    even = len(layout.header.names) == width and share > 0.5 and (found or width > 2)
    return (found, 0, width if not found else 0) if even else (-1,)


def _parse(text: Iterator[str], layout: _Layout, file: str) -> tuple[list[pa.ChunkedArray], Ints]:
    names = layout.header.names
    width = len(names)
    named = max((i + 1 for i, name in enumerate(names) if name), default=width)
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
                        f"table has {named} column(s) ({abridge(names, 3)[:60]}). Correct or delete "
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
    width = len(layout.header.names)
    return width > 2 and all(
        line.count(layout.separator) == width - 1 for line in cell.split("\n")[1:-1] or [""]
    )
