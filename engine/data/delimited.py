"""Delimited text as people really save it: with any separator, and with titles above the header."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice

import pandas as pd
import pyarrow as pa

from ..errors import UserError, abridge
from . import limits
from .grid import ROWS_SAMPLED, Grid, Layout, find_header, usual_width

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
"""A tie goes to the earlier, because a comma may be a decimal mark, and a space part of an id."""
CELLS_AT_ONCE = 1_000_000
END = "\0"
"""Fed to the parser after the last line. It comes back as a row unless a quote was left open."""


def read_delimited(
    content: bytes, file: str, expect: Sequence[str], names: Sequence[str], most_rows: int, encoding: str
) -> Grid:
    """Every row of UTF-8 text that has a value. `names` stand in for a header; `encoding` is what it had."""
    layout = _layout(content, file, expect, names)
    names, width, separator = layout.names, len(layout.names), layout.separator
    named = max((place for place, name in enumerate(names, 1) if name), default=width)
    limits.check_table(max(map(content.count, b"\r\n")) - layout.start, width, most_rows, file)
    lines, cells, chunks = [], [], []
    for line, row in islice(_rows(content, separator, file), layout.start, None):
        if len(row) != width and (len(row) < named or "".join(row[width:]).strip()):
            raise UserError(
                f"{file}, line {line} has {len(row)} cell(s) ({abridge(row, 3)[:60]}), but the table has "
                f"{named} column(s) ({abridge(names, 3)[:60]}). Correct or delete that line; a cell "
                f"that contains {separator!r} needs quotes around it."
            )
        lines.append(line)
        cells += row if len(row) == width else (row + [""] * width)[:width]
        if len(cells) >= CELLS_AT_ONCE:
            chunks.append(_columns(cells, width))
            cells = []
    parts = zip(*chunks, _columns(cells, width), strict=True)
    columns = [pd.Series(pd.arrays.ArrowStringArray(pa.chunked_array(each))) for each in parts]
    description = f"separated by {SEPARATORS[separator]}" if width > 1 else "one value a line"
    if spanning := sum(column.str.contains("\n", regex=False).sum() for column in columns):
        description += f", {spanning:,} quoted cell(s) of several lines"
    return Grid(replace(layout, description=f"{encoding}, {description}"), lines, columns)


def _layout(content: bytes, file: str, expect: Sequence[str], names: Sequence[str]) -> Layout:
    """The separator is the one that shows the expected names. A sniffer would split the id `Ann Lee`."""
    fits = []
    for separator in SEPARATORS:
        head: list[list[str]] = []
        with suppress(UserError):  # Under a wrong separator, a quote may seem to be open.
            head.extend(row for _, row in islice(_rows(content, separator, file), ROWS_SAMPLED))
        if head:
            layout, width = find_header(head, expect, names), usual_width(head)
            fit = (layout.found, sum(len(row) == width > 1 for row in head) / len(head))
            if separator == " ":  # Spaces occur inside cells too, so only a header can speak for them.
                fit = (layout.found * (len(layout.names) == width), 0)
            fits.append((fit, replace(layout, unit="line", separator=separator)))
    if not fits:
        next(_rows(content, ",", file), None)
        raise UserError(f"{file} is empty. Export the table again.")
    return max(fits, key=lambda each: each[0])[1]


def _columns(cells: list[str], width: int) -> list[pa.Array]:
    flat = pa.array(cells, pa.large_string())
    return [flat[place::width] for place in range(width)]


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
