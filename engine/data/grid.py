"""What the reader of each table format returns, and finding the header among a file's first rows."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

ROWS_SAMPLED = 200


@dataclass(frozen=True)
class Grid:
    names: Sequence[str]
    columns: Sequence[pd.Series]
    """Text, as it was written."""
    lines: Sequence[int]
    """Where each row starts, counted in `unit`."""
    unit: str
    description: str
    typed: Mapping[int, pd.Series] = field(default_factory=dict)
    """By their places, the columns that have a type of their own."""
    separator: str = ""
    titles: Sequence[Sequence[str]] = ()
    """The rows above the header."""
    bare: bool = False
    """Whether it is a list with no header."""
    doubts: Sequence[str] = ()
    """Where the rows that were read may not be those that the file's author saw."""


@dataclass(frozen=True)
class Header:
    names: Sequence[str]
    titles: int
    """Rows before it."""
    written: bool
    """Whether the file has it, or the caller supplied the names."""
    fit: tuple[int, float, int]
    """Expected names found, the share of rows as wide as most, and that width."""


def plain_name(name: str) -> str:
    """The same for `Customer ID`, `customer_id` and `customerId`."""
    return re.sub(r"[ _-]", "", name.casefold())


def find_header(rows: list[list[str]], expect: Sequence[str], names: Sequence[str]) -> Header:
    """`rows` are the first that hold anything. `names` stand in for a header that the file lacks."""
    # From the bottom, so that a tie between titles and rows goes to the rows.
    width, count = Counter(len(cells) for cells in reversed(rows)).most_common(1)[0]
    wanted = set(map(plain_name, names or expect))
    found = [len(wanted & set(map(plain_name, cells))) for cells in rows]
    filled = [sum(map(bool, cells)) for cells in rows]
    share = count / len(rows) * (width > 1)
    if names and max(found) < len(wanted):
        top = next((i for i, cells in enumerate(rows) if len(cells) == len(names)), 0)
        return Header(names, top, False, (width == len(names), share, width))
    if max(found):
        top = max(range(len(rows)), key=lambda i: (found[i], filled[i]))
    elif expect and width == 1:
        return Header([expect[0]], 0, False, (0, share, width))
    else:
        top = next(i for i, cells in enumerate(rows) if 3 * filled[i] > 2 * max(filled) or i == len(rows) - 1)
    return Header(rows[top], top, True, (max(found), share, width))
