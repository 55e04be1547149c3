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
from .numerals import are_dates, day_comes_first, parse_dates, parse_numbers, units
from .tables import MISSING, Table

FEW = 20
"""Up to this many distinct values are never taken for ids or free text."""
ODD_SHARE = 0.02
"""Cells that are written unlike the others may be slips, up to this share of the rows."""


@dataclass(frozen=True)
class Cells:
    """A column as its distinct values."""

    name: str
    codes: Ints
    values: pd.Series
    absent: Bools
    numbers: Floats
    """NaN where a value is missing or no number. Dates are days since 1970."""
    kind: Literal["numbers", "dates"] = "numbers"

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


def label_cells(table: Table, name: str, missing: tuple[str, ...]) -> Cells:
    """A word for "missing" is a class where it would leave only one, as N beside Y, or NA beside EU."""
    cells = distinct_cells(table, name, missing)
    if np.count_nonzero(~cells.absent) < 2:
        cells = distinct_cells(table, name, ())
    if np.count_nonzero(~cells.absent) < 2:
        cells = replace(cells, absent=(cells.values == "").to_numpy(bool))
    return cells


def with_dates(table: Table, cells: Cells) -> Cells:
    """`cells`, with dates for numbers if that is what most of them are."""
    dated = cells.words.copy()
    dated[dated] = are_dates(cells.values[dated])
    if 2 * dated[cells.codes].sum() <= (~cells.absent)[cells.codes].sum():
        return cells
    if (day_first := day_comes_first(cells.values[dated])) is None:
        raise UserError(
            f"The dates in the column {cells.name!r}, such as {cells.values[dated].iloc[0]} in "
            f"{table.where(dated[cells.codes].argmax())}, could have the year, the day or the month first. "
            "Write them all like 2024-01-31, or list the column in data.categorical or data.drop."
        )
    days = np.full(len(dated), np.nan)
    days[dated] = parse_dates(cells.values[dated], day_first)
    return replace(cells, numbers=days, kind="dates")


def require_numbers(table: Table, cells: Cells, remedy: str) -> None:
    """Refuse text, infinities and a mixture of units. `cells` are a whole column of `table`."""
    bad = cells.words | np.isinf(cells.numbers)
    if bad.any():
        rows = np.flatnonzero(bad[cells.codes])
        shown = abridge([repr(value[:40]) for value in cells.values[bad]], 3)
        raise UserError(
            f"The column {cells.name!r} should hold {cells.kind}, but {len(rows):,} cell(s) hold {shown}, "
            f"first in {table.where(rows[0])}. Correct that, or list it in data.missing if it means no "
            f"value{remedy}."
        )
    if places := mixed_units(cells):
        one, other = cells.values[places]
        raise UserError(
            f"The column {cells.name!r} has {one!r} and, in "
            f"{table.where((cells.codes == places[1]).argmax())}, {other!r}. Use one unit{remedy}."
        )


def mixed_units(cells: Cells) -> list[int]:
    """The places of two values that clash. An amount may lack its currency, but 5 beside 5% is ambiguous."""
    written = cells.values[~cells.absent & (cells.numbers != 0)]
    if not written.str.contains(r"[^-0-9.,]").any():
        return []
    firsts = units(written).drop_duplicates()
    firsts = firsts[(firsts != "") | (firsts == "%").any()]
    return list(firsts.index[:2]) if len(firsts) > 1 else []


def read_column(
    table: Table, cells: Cells, rows: Ints, forced: Literal["number", "category"] | None
) -> TypedColumn:
    """Type a column, and keep its `rows`."""
    padded, coded = _padded(cells), are_codes(cells)
    if forced != "category":
        cells = with_dates(table, cells)
    if forced == "number" or (not forced and not coded and (cells.mixed or not cells.words.any())):
        require_numbers(table, cells, "; or list the column in data.categorical or data.drop")
        typed, other = _numbers(cells.take(rows), guess=not forced), "data.categorical"
    else:
        typed, other = as_categories(cells.take(rows), guess=not forced), "data.numeric"
    if forced or not len(padded) or cells.words.any() or typed.column is None:
        return typed
    cell = repr(cells.values[cells.codes[padded[0]]])
    text = (
        f"The column {cells.name!r} is read as {'codes' if coded else 'numbers'}: {len(padded):,} cell(s) "
        f"have a leading zero, first {cell} in {table.where(padded[0])}. If that is wrong, list it in "
        f"{other}."
    )
    if coded:
        return replace(
            typed, note=Message(f"{typed.note} {text}", [*getattr(typed.note, "private", ()), cell])
        )
    return replace(typed, warning=Message(text, [cell]))


def _padded(cells: Cells) -> Ints:
    return np.flatnonzero(cells.values.str.fullmatch(r"0[0-9]+").to_numpy(bool)[cells.codes])


def are_codes(cells: Cells) -> bool:
    """Whether values that could be numbers name categories: postcodes, (1) and (2), or $10 beside $50+."""
    written, odd = cells.values[~cells.absent], max(1, ODD_SHARE * len(cells.codes))
    if padded := len(_padded(cells)):
        widths = written.str.len()
        return padded > odd or bool(widths.max() == widths.min() > 2)
    if not 0 < len(written) <= FEW:
        return False
    bands = cells.words & (units(cells.values) != "").to_numpy()
    return bool(bands[cells.codes].sum() > odd or written.str.fullmatch(r"\([0-9]+\)").all())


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


def _gaps(cells: Cells) -> str:
    count = np.count_nonzero(cells.absent[cells.codes])
    return f", {count:,} missing" if count else ""


def _left_out(name: str, reason: str, key: str) -> TypedColumn:
    warning = (
        f"The column {name!r} is left out: {reason}. Name it in data.id if it identifies the rows, list it "
        f"in data.drop to confirm, or in {key} to use it. An estimator of your own gets it as it is."
    )
    return TypedColumn(None, f"{name}: left out, {reason}.", warning)


def _numbers(cells: Cells, *, guess: bool) -> TypedColumn:
    name, values = cells.name, cells.numbers[cells.codes] + 0.0
    known = np.unique(cells.numbers[~cells.absent])
    if len(known) + cells.absent.any() < 2:
        return TypedColumn(None, f"{name}: left out, {'the same in every row' if len(known) else 'empty'}.")
    counter = len(known) == len(values) > FEW and np.ptp(known) < 2 * len(known) and not (known % 1).any()
    if guess and counter and cells.kind == "numbers":
        return _left_out(name, "it numbers the rows", "data.numeric")
    ends = known[[0, -1]]
    span = " to ".join(
        str(np.datetime64(int(end // 1), "D")) if cells.kind == "dates" else f"{end:.10g}" for end in ends
    )
    note = Message(f"{name}: {cells.kind} from {span}{_gaps(cells)}.", [span])
    return TypedColumn(Column(name, "number", values, dates=cells.kind == "dates"), note)


def as_categories(cells: Cells, *, guess: bool) -> TypedColumn:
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
