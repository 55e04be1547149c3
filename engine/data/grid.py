"""What the reader of each table format returns, and finding the header among a file's first rows."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import mode

import pandas as pd

ROWS_SAMPLED = 200


@dataclass(frozen=True)
class Layout:
    """How a file holds its table."""

    names: Sequence[str]
    description: str = ""
    unit: str = "row"
    separator: str = ""
    found: int = 0
    """How many of the expected names the header has."""
    start: int = 0
    """How many rows come before the table's first."""
    titles: Sequence[Sequence[str]] = ()
    """The rows above the header."""
    bare: bool = False
    """Whether it is a list with no header."""
    doubts: Sequence[str] = ()
    """Where the rows that were read may not be those that the file's author saw."""


@dataclass(frozen=True)
class Grid:
    layout: Layout
    lines: Sequence[int]
    """Where each row starts, counted in the layout's `unit`."""
    columns: Sequence[pd.Series]
    """Text, as it was written."""
    typed: Mapping[int, pd.Series] = field(default_factory=dict)
    """By their places, the columns that have a type of their own."""


def plain_name(name: str) -> str:
    """The same for `Customer ID`, `customer_id` and `customerId`."""
    return re.sub(r"[ _-]", "", name.casefold())


def find_header(rows: Sequence[Sequence[str]], expect: Sequence[str], names: Sequence[str]) -> Layout:
    """`rows` are the first that hold anything. `names` stand in for a header that the file lacks."""
    rows, wanted = [[cell.strip() for cell in row] for row in rows], set(map(plain_name, names or expect))
    found = [len(wanted & set(map(plain_name, row))) for row in rows]
    filled = [sum(map(bool, row)) for row in rows]
    if names and max(found) < len(wanted):
        top = next((i for i, row in enumerate(rows) if len(row) == len(names)), 0)
        return Layout(names, found=usual_width(rows) == len(names), start=top, titles=rows[:top])
    if max(found):
        top = max(range(len(rows)), key=lambda i: (found[i], filled[i]))
    elif expect and usual_width(rows) == 1:
        return Layout(expect[:1], bare=True)
    else:
        top = next(i for i, count in enumerate(filled) if 3 * count > 2 * max(filled))
    return Layout(rows[top], found=max(found), start=top + 1, titles=rows[:top])


def usual_width(rows: Sequence[Sequence[str]]) -> int:
    """From the bottom, so that a tie between titles and rows goes to the rows."""
    return mode(map(len, reversed(rows)))
