"""Delimited text as people really save it: with any separator, and with titles above the header."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

import pandas as pd
import pyarrow as pa

from ..errors import UserError, abridge
from . import limits
from .grid import ROWS_SAMPLED, Grid, find_header

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
"""Commas lose ties with those before them, because they may be decimal marks."""
CELLS_AT_ONCE = 1_000_000
END = "\0"
"""Fed to the parser after the last line. It comes back as a row unless a quote was left open."""


def read_delimited(
    content: bytes, file: str, expect: Sequence[str], names: Sequence[str], most_rows: int
) -> Grid:
    """Every row of UTF-8 text that has a value. `names` stand in for a header."""
    head = b"".join(content[: 2**24].splitlines(True)[:ROWS_SAMPLED])
    samples: dict[str, list[list[str]]] = {each: [] for each in SEPARATORS}
    for separator, rows in samples.items():
        with suppress(UserError):  # The sample may end inside a quote.
            rows.extend([cell.strip() for cell in row] for _, row in _rows(head, separator, file))
    headers = {each: find_header(rows, expect, names) for each, rows in samples.items() if rows}
    if not headers:
        next(_rows(content, ",", file), None)
        raise UserError(f"{file} is empty. Export the table again.")

    def preference(separator: str) -> tuple[float, ...]:
        """Spaces occur inside cells too. They separate only even columns that nothing else explains."""
        found, share, width = headers[separator].fit
        if separator != " ":
            return found, share, width
        even = len(headers[" "].names) == width and share > 0.5 and (found or width > 2)
        return (found, 0, 0 if found else width) if even else (-1,)

    header = headers[separator := max(headers, key=preference)]
    width, above = len(header.names), header.titles + header.written
    named = max((place for place, name in enumerate(header.names, 1) if name), default=width)
    limits.check_table(max(content.count(b"\n"), content.count(b"\r")) - above, width, most_rows, file)
    lines, cells, chunks = [], [], []
    for line, row in islice(_rows(content, separator, file), above, None):
        if len(row) != width and (len(row) < named or "".join(row[width:]).strip()):
            raise UserError(
                f"{file}, line {line} has {len(row)} cell(s) ({abridge(row, 3)[:60]}), but the table has "
                f"{named} column(s) ({abridge(header.names, 3)[:60]}). Correct or delete that line; a cell "
                f"that contains {separator!r} needs quotes around it."
            )
        lines.append(line)
        cells += row if len(row) == width else (row + [""] * width)[:width]
        if len(cells) >= CELLS_AT_ONCE:
            chunks.append(_columns(cells, width))
            cells = []
    parts = zip(*chunks, _columns(cells, width), strict=True)
    columns = [pd.Series(pd.arrays.ArrowStringArray(pa.chunked_array(each))) for each in parts]
    words = [f"separated by {SEPARATORS[separator]}" if width > 1 else "one value a line"]
    if spanning := sum(column.str.contains("\n", regex=False).sum() for column in columns):
        words.append(f"{spanning:,} quoted cell(s) of several lines")
    titles, bare = samples[separator][: header.titles], not (header.written or names)
    return Grid(header.names, columns, lines, "line", ", ".join(words), {}, separator, titles, bare)


def _columns(cells: list[str], width: int) -> list[pa.Array]:
    return [pa.array(cells[place::width], pa.large_string()) for place in range(width)]


def _rows(content: bytes, separator: str, file: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold anything, each with the line on which it starts."""
    text, spaced = io.TextIOWrapper(io.BytesIO(content), "utf-8"), separator == " "
    padded = spaced or (b' "' in content and re.search(f'[\n{separator}] +"'.encode(), content))
    lines = chain(map(str.strip, text) if spaced else text, [END])
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=bool(padded)), 1
    try:
        for row in reader:
            if row and row[-1].endswith(END):
                if row != [END]:
                    raise csv.Error
            elif (row and row[0].strip()) or "".join(row).strip():
                if reader.line_num > line and any(_holds_rows(cell, separator, len(row)) for cell in row):
                    raise csv.Error
                yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f'{file}, line {line} opens a quote (") that the same row does not close, or has a cell of over '
            f"{csv.field_size_limit():,} characters. Correct that cell."
        ) from error


def _holds_rows(cell: str, separator: str, width: int) -> bool:
    """Whether a cell of several lines is really whole rows, caught between two stray quotes."""
    return width > 2 and all(line.count(separator) == width - 1 for line in cell.split("\n")[1:-1] or [""])
