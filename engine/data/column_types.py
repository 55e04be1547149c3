"""What each column of a table holds: numbers, dates, categories, or nothing that a model can use."""

import unicodedata
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from ..arrays import Bools, Floats, Ints
from ..errors import UserError, abridge
from .dataset import Column
from .encoding import MOST_CATEGORIES
from .messages import Message
from .numerals import are_dates, parse_dates, parse_numbers, units
from .tables import MISSING, Table

FEW = 20
"""Up to this many distinct values are never taken for ids or free text."""
ODD_SHARE = 0.02
"""Cells that are written unlike the others may be slips, up to this share of the rows."""


@dataclass(frozen=True)
class Cells:
    """A column of a table, as its distinct values. A mask is over those values."""

    table: Table
    name: str
    codes: Ints
    values: pd.Series
    absent: Bools
    numbers: Floats
    """NaN where a value is missing or no number. Dates are days since 1970."""
    kind: Literal["numbers", "dates"] = "numbers"

    def count(self, mask: Bools) -> int:
        return int(mask[self.codes].sum())

    def where(self, mask: Bools) -> str:
        return self.table.where(mask[self.codes].argmax())

    @property
    def words(self) -> Bools:
        return ~self.absent & np.isnan(self.numbers)

    @property
    def mostly_numbers(self) -> bool:
        numeric = ~np.isnan(self.numbers)
        return self.count(numeric) >= self.count(self.words) or bool(numeric.sum() > 2 * self.words.sum())

    @cached_property
    def padded(self) -> Bools:
        return self.values.str.fullmatch(r"0[0-9]+").to_numpy(bool)

    @cached_property
    def are_codes(self) -> bool:
        """Whether would-be numbers name categories: postcodes, (1) and (2), or $10 beside $50+."""
        written, odd = self.values[~self.absent], max(1, ODD_SHARE * len(self.codes))
        if self.padded.any():
            widths = written.str.len()
            return self.count(self.padded) > odd or bool(widths.max() == widths.min() > 2)
        if not 0 < len(written) <= FEW:
            return False
        bands = self.words.any() and self.count(self.words & (units(self.values) != "").to_numpy()) > odd
        return bool(bands or written.str.fullmatch(r"\([0-9]+\)").all())

    @cached_property
    def unit_clash(self) -> list[str]:
        """Two values in different units. An amount may lack its currency, but 5 beside 5% is ambiguous."""
        written = self.values[~self.absent & (self.numbers != 0)]
        if not written.str.contains(r"[^-0-9.,]").any():
            return []
        firsts = units(written).drop_duplicates()
        firsts = firsts[(firsts != "") | (firsts == "%").any()]
        return list(written[firsts.index[:2]]) if len(firsts) > 1 else []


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
    values, parsed = pd.Series(distinct), np.full(len(distinct), np.nan)
    absent = missing_cells(values, missing)
    if numbers:
        parsed[~absent] = parse_numbers(present := values[~absent], table.mark(present, name))
    if missing:
        absent = absent | np.isin(parsed, parse_numbers(pd.Series(missing), "."))
    return Cells(table, name, codes, values, absent, np.where(absent, np.nan, parsed))


def label_cells(table: Table, name: str, missing: tuple[str, ...]) -> Cells:
    """A word for "missing" is a class where it would leave only one, as N beside Y, or NA beside EU."""
    cells = distinct_cells(table, name, missing)
    if np.count_nonzero(~cells.absent) < 2:
        cells = distinct_cells(table, name, ())
    if np.count_nonzero(~cells.absent) < 2:
        cells = replace(cells, absent=(cells.values == "").to_numpy(bool))
    return cells


def with_dates(cells: Cells) -> Cells:
    """`cells`, with dates for numbers if that is what most of them are."""
    dated = cells.words & are_dates(cells.values) if cells.words.any() else cells.words
    if 2 * cells.count(dated) <= cells.count(~cells.absent):
        return cells
    if (parsed := parse_dates(cells.values[dated])) is None:
        raise UserError(
            f"The dates in the column {cells.name!r}, such as {cells.values[dated].iloc[0]} in "
            f"{cells.where(dated)}, could have the year, the day or the month first, or lie in either of two "
            "centuries. Write them all like 2024-01-31, or list the column in data.categorical or data.drop."
        )
    days = np.full(len(dated), np.nan)
    days[dated] = parsed
    return replace(cells, numbers=days, kind="dates")


def require_numbers(cells: Cells, remedy: str) -> None:
    """Refuse text, infinities and a mixture of units."""
    if (bad := cells.words | np.isinf(cells.numbers)).any():
        shown = abridge([repr(value[:40]) for value in cells.values[bad]], 3)
        raise UserError(
            f"The column {cells.name!r} should hold {cells.kind}, but {cells.count(bad):,} cell(s) hold "
            f"{shown}, first in {cells.where(bad)}. Correct that, or list it in data.missing if it means no "
            f"value{remedy}."
        )
    if cells.unit_clash:
        one, other = cells.unit_clash
        place = cells.where((cells.values == other).to_numpy(bool))
        raise UserError(
            f"The column {cells.name!r} has {one!r} and, in {place}, {other!r}. Use one unit{remedy}."
        )


def read_column(cells: Cells, rows: Ints, forced: Literal["number", "category"] | None) -> TypedColumn:
    """Type a column, and keep its `rows`."""
    if forced == "category":
        return as_categories(cells, rows, guess=False)
    dated = with_dates(cells)
    if numeric := forced or (dated.mostly_numbers and not cells.are_codes):
        require_numbers(dated, "; or list the column in data.categorical or data.drop")
    typed = (_numbers if numeric else as_categories)(dated, rows, guess=not forced)
    if forced or typed.column is None or dated.words.any() or not cells.padded.any():
        return typed
    cell = repr(cells.values[cells.padded].iloc[0])
    kind, other = ("numbers", "data.categorical") if numeric else ("codes", "data.numeric")
    text = (
        f"The column {cells.name!r} is read as {kind}: {cells.count(cells.padded):,} cell(s) have a leading "
        f"zero, first {cell} in {cells.where(cells.padded)}. If that is wrong, list it in {other}."
    )
    if numeric:
        return replace(typed, warning=Message(text, [cell]))
    return replace(typed, note=Message(f"{typed.note} {text}", [*getattr(typed.note, "private", ()), cell]))


def spelling_warning(name: str, values: tuple[str, ...]) -> str | None:
    """Point out two values that are one number, or differ only in letter case, spaces or a final dot."""
    seen: dict[str | float, str] = {}
    for value, number in zip(values, parse_numbers(pd.Series(values), "."), strict=True):
        plain = " ".join(unicodedata.normalize("NFKC", value).casefold().rstrip(".").split())
        twin = seen.setdefault(number if abs(number) < 1e15 else plain, value)
        if twin != value:
            pair = f"{twin!r} and {value!r}"
            return Message(
                f"The column {name!r} has both {pair}, which count as different values. If they are the "
                "same, spell them alike.",
                [pair],
            )
    return None


def _gaps(absent: Bools) -> str:
    return f", {absent.sum():,} missing" if absent.any() else ""


def _left_out(name: str, reason: str, key: str) -> TypedColumn:
    warning = (
        f"The column {name!r} is left out: {reason}. Name it in data.id if it identifies the rows, list it "
        f"in data.drop to confirm, or in {key} to use it. An estimator of your own gets it as it is."
    )
    return TypedColumn(None, f"{name}: left out, {reason}.", warning)


def _numbers(cells: Cells, rows: Ints, *, guess: bool) -> TypedColumn:
    name, values = cells.name, cells.numbers[cells.codes[rows]] + 0.0
    absent = np.isnan(values)
    known = np.unique(values[~absent])
    if len(known) + absent.any() < 2:
        return TypedColumn(None, f"{name}: left out, {'the same in every row' if len(known) else 'empty'}.")
    counter = len(known) == len(values) > FEW and np.ptp(known) < 2 * len(known) and not (known % 1).any()
    if guess and counter and cells.kind == "numbers":
        return _left_out(name, "it numbers the rows", "data.numeric")
    span = " to ".join(
        str(np.datetime64(int(end // 1), "D")) if cells.kind == "dates" else f"{end:.10g}"
        for end in known[[0, -1]]
    )
    note = Message(f"{name}: {cells.kind} from {span}{_gaps(absent)}.", [span])
    return TypedColumn(Column(name, "number", values, dates=cells.kind == "dates"), note)


def as_categories(cells: Cells, rows: Ints, *, guess: bool) -> TypedColumn:
    name, codes, words = cells.name, cells.codes[rows], cells.values.mask(cells.absent, "")
    used, absent = set(words.iloc[pd.unique(codes)].tolist()), cells.absent[codes]
    count = len(used - {""})
    if guess and count > max(FEW, np.count_nonzero(~absent) / 2):
        return _left_out(
            name, f"its {count:,} different values look like ids or free text", "data.categorical"
        )
    categories = tuple(sorted(used, key=lambda word: (word.casefold(), word)))
    if len(categories) < 2:
        return TypedColumn(None, f"{name}: left out, the same in every row.")
    column = Column(name, "category", pd.Index(categories).get_indexer(words)[codes], categories)
    pooled = f"; the commonest {MOST_CATEGORIES} are told apart" * (len(categories) > MOST_CATEGORIES)
    shown = f"({abridge([word[:30] for word in categories if word], 3)})"
    note = Message(f"{name}: {count:,} categories {shown}{_gaps(absent)}{pooled}.", [shown])
    return TypedColumn(column, note, spelling_warning(name, categories))
