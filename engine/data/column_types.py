"""What each column of a table holds: numbers, dates, categories, or nothing that a model can use."""

import unicodedata
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from ..arrays import Bools, Floats, Ints
from ..errors import UserError, abridge
from .dataset import Column
from .encoding import MOST_CATEGORIES
from .messages import Message
from .numerals import date_readings, parse_numbers
from .tables import Table

MISSING = ("", "?", "na", "n/a", "#n/a", "nan", "null")
FEW = 20
"""Up to this many distinct values are never taken for ids or free text."""


@dataclass(frozen=True)
class Cells:
    """A column as its distinct values."""

    name: str
    codes: Ints
    values: pd.Series
    absent: Bools
    numbers: Floats
    """NaN where a value is missing or no number."""

    @property
    def words(self) -> Bools:
        return ~self.absent & np.isnan(self.numbers)

    @property
    def mixed(self) -> bool:
        """Whether it looks like numbers with a little text among them."""
        numeric = ~np.isnan(self.numbers)
        mostly = numeric[self.codes].sum() >= self.words[self.codes].sum()
        return bool(self.words.any() and (mostly or numeric.sum() > 2 * self.words.sum()))

    def take(self, rows: Ints) -> "Cells":
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        values = self.values.iloc[used].reset_index(drop=True)
        return replace(self, codes=codes, values=values, absent=self.absent[used], numbers=self.numbers[used])


@dataclass(frozen=True)
class TypedColumn:
    column: Column | None
    """None where it is left out."""
    note: str
    warning: str | None = None


def missing_cells(cells: pd.Series, markers: tuple[str, ...]) -> Bools:
    return cells.str.lower().isin([*MISSING, *(marker.strip().lower() for marker in markers)]).to_numpy(bool)


def distinct_cells(table: Table, name: str, missing: tuple[str, ...], *, numbers: bool = True) -> Cells:
    codes, distinct = pd.factorize(table.column(name))
    values = pd.Series(distinct)
    absent = missing_cells(values, missing)
    parsed = np.full(len(values), np.nan)
    if numbers:
        parsed[~absent] = parse_numbers(values[~absent], table.mark(values[~absent], name))
    if missing:
        absent = absent | np.isin(parsed, parse_numbers(pd.Series(missing), "."))
    return Cells(name, codes, values, absent, np.where(absent, np.nan, parsed))


def require_numbers(table: Table, cells: Cells, remedy: str) -> None:
    """Refuse text and infinities. `cells` are a whole column of `table`."""
    bad = cells.words | np.isinf(cells.numbers)
    if bad.any():
        rows = np.flatnonzero(bad[cells.codes])
        shown = abridge([repr(value[:40]) for value in cells.values[bad]], 3)
        raise UserError(
            f"The column {cells.name!r} should hold numbers, but {len(rows):,} cell(s) hold {shown}, first "
            f"in {table.where(rows[0])}. Correct that, or list it in data.missing if it means no "
            f"value{remedy}."
        )


def read_column(
    table: Table, cells: Cells, rows: Ints, forced: Literal["number", "category"] | None
) -> TypedColumn:
    """Type a column, and keep its `rows`."""
    name = cells.name
    coded = cells.values.str.fullmatch(r"0[0-9]+").any()
    if forced == "number" or (not forced and not coded and (cells.mixed or not cells.words.any())):
        require_numbers(table, cells, "; or list the column in data.categorical or data.drop")
        return _numbers(cells.take(rows), guess=not forced)
    cells = cells.take(rows)
    dates = [] if forced or cells.absent.all() else date_readings(cells.values[~cells.absent])
    if len(dates) > 1:
        raise UserError(
            f"The dates in the column {name!r}, such as {cells.values[~cells.absent].iloc[0]}, could have "
            "the day or the month first. Write them like 2024-01-31, or list it in data.categorical or "
            "data.drop."
        )
    if not dates:
        return _categories(cells, guess=not forced)
    days = np.full(len(cells.values), np.nan)
    days[~cells.absent] = dates[0]
    column = Column(name, "number", days[cells.codes])
    return TypedColumn(column, f"{name}: dates, as a number of days{_gaps(cells)}.")


def spelling_warning(name: str, values: tuple[str, ...]) -> str | None:
    """Point out two values that differ only in letter case, width or a final dot."""
    seen: dict[str, str] = {}
    for value in values:
        twin = seen.setdefault(unicodedata.normalize("NFKC", value).casefold().rstrip("."), value)
        if twin != value:
            pair = f"{twin!r} and {value!r}"
            return Message(
                f"The column {name!r} has both {pair}, which count as different values. If they are the "
                "same, spell them alike.",
                [pair],
            )
    return None


def _gaps(cells: Cells) -> str:
    count = np.count_nonzero(cells.absent[cells.codes])
    return f", {count:,} missing" if count else ""


def _left_out(name: str, reason: str, key: str) -> TypedColumn:
    warning = (
        f"The column {name!r} is left out: {reason}. Name it in data.id if it identifies the rows, list it "
        f"in data.drop to confirm, or in {key} to use it."
    )
    return TypedColumn(None, f"{name}: left out, {reason}.", warning)


def _numbers(cells: Cells, *, guess: bool) -> TypedColumn:
    name, values = cells.name, cells.numbers[cells.codes] + 0.0
    known = np.unique(cells.numbers[~cells.absent])
    if len(known) + cells.absent.any() < 2:
        return TypedColumn(None, f"{name}: left out, {'the same in every row' if len(known) else 'empty'}.")
    counter = len(known) == len(values) > FEW and np.ptp(known) < 2 * len(known) and not (known % 1).any()
    if guess and counter:
        return _left_out(name, "it numbers the rows", "data.numeric")
    span = f"{known[0]:.10g} to {known[-1]:.10g}"
    note = Message(f"{name}: numbers from {span}{_gaps(cells)}.", [span])
    return TypedColumn(Column(name, "number", values), note)


def _categories(cells: Cells, *, guess: bool) -> TypedColumn:
    name, words = cells.name, cells.values.mask(cells.absent, "").tolist()
    count = np.count_nonzero(~cells.absent)
    if guess and count > max(FEW, np.count_nonzero(~cells.absent[cells.codes]) / 2):
        return _left_out(
            name, f"its {count:,} different values look like ids or free text", "data.categorical"
        )
    categories = tuple(sorted(set(words), key=lambda word: (word.casefold(), word)))
    if len(categories) < 2:
        return TypedColumn(None, f"{name}: left out, the same in every row.")
    codes = pd.Index(categories).get_indexer(words)[cells.codes]
    pooled = f"; the commonest {MOST_CATEGORIES} are told apart" * (len(categories) > MOST_CATEGORIES)
    shown = f"({abridge([word[:30] for word in categories if word], 3)})"
    note = Message(f"{name}: {count:,} categories {shown}{_gaps(cells)}{pooled}.", [shown])
    return TypedColumn(Column(name, "category", codes, categories), note, spelling_warning(name, categories))
