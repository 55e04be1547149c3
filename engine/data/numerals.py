"""Numbers and dates as they are written in tables."""

import warnings
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..arrays import Bools, Floats

Mark = Literal[".", ","]

_SPACES = " \u00a0\u202f'’"
_UNIT = r"[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|%"
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_NTH = r"\d\d?(st|nd|rd|th)?"
_DAY = "|".join(
    (
        rf"\d{{4}}[-/.](\d\d?|(?i:{_MONTH}))[-/.]\d\d?",
        r"\d\d?[-/]\d\d?[-/](\d\d){1,2}",
        r"\d\d?\.\d\d?\.\d{4}|\d\d\.(0\d|1[0-2])\.\d\d",  # Not 1.2.10 or 10.15.17, which are versions.
        rf"(?i:([a-z]+,? )?({_NTH}[-/ .]*{_MONTH}[-/ .,]*|{_MONTH}[-/ .]+{_NTH}[-/ .,]+))(\d\d){{1,2}}",
    )
)
_DIGITS = r"^(\d\d?)[-/.](\d\d?)[-/.](\d+)"
_DATE = rf"(?P<day>{_DAY})([T ,]+(?P<time>\d.*))?"


def parse_numbers(cells: pd.Series, mark: Mark) -> Floats:
    """Each cell's value with this decimal mark, or NaN. Thousands may be grouped, and a unit may be there."""
    text = pa.array(cells, pa.large_string())
    if mark == ".":
        try:
            return np.array(pc.cast(text, pa.float64()))
        except pa.ArrowInvalid:
            pass
    grouping = f"[{',' if mark == '.' else '.'}{_SPACES}]"
    whole = f"([0-9]+|[1-9][0-9]{{0,2}}({grouping}[0-9]{{3}})+)"
    pattern = f"(?i)^[+-]?(({whole}([{mark}][0-9]*)?|[{mark}][0-9]+)(e[+-]?[0-9]+)?|inf|infinity)$"
    percent = np.array(pc.match_substring(text, "%"))
    text = pc.replace_substring_regex(_without_unit(text), r"^\((.*)\)$", r"-\1")  # As accounts write a debt.
    text = pc.replace_substring(text, "−", "-")
    text = pc.if_else(pc.match_substring_regex(text, pattern), text, "nan")
    text = pc.replace_substring(pc.replace_substring_regex(text, grouping, ""), mark, ".")
    return np.array(pc.cast(text, pa.float64())) / np.where(percent, 100, 1)


def units(cells: pd.Series) -> pd.Series:
    """Each cell's currency or percent sign, or the empty text."""
    found = pc.extract_regex(pa.array(cells, pa.large_string()), f"(?P<unit>{_UNIT})")
    return pd.Series(pc.struct_field(found, "unit").fill_null("").to_pylist(), cells.index, dtype="str")


def _without_unit(text: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(text, f"[{_SPACES}]?({_UNIT})[{_SPACES}]*", "", max_replacements=1)


def evident_mark(cells: pd.Series) -> Mark | None:
    """The decimal mark under which more of the cells are numbers, if there is one."""
    marked = cells[cells.str.contains("[.,]")].iloc[:10_000]
    if marked.empty:
        return None
    point, comma = (np.count_nonzero(~np.isnan(parse_numbers(marked, mark))) for mark in (".", ","))
    if point == comma:
        # Nobody who writes $2,643 means a fraction.
        return "." if marked.str.match("[-−(]?[$£¥₹].*,").any() else None
    return "." if point > comma else ","


def ambiguous_numbers(cells: pd.Series) -> pd.Series:
    """The cells such as 1,234 and 1.234, which are numbers under either mark."""
    digits = _without_unit(pa.array(cells, pa.large_string()))
    return cells[np.array(pc.match_substring_regex(digits, r"^[+−(-]?[1-9][0-9]{0,2}[.,][0-9]{3}\)?$"), bool)]


def are_dates(cells: pd.Series) -> Bools:
    """Which cells have a day, a month and a year. The parser alone would also take `May` or `3-5`."""
    return cells.str.fullmatch(_DATE).to_numpy(bool)


def parse_dates(dates: pd.Series) -> Floats | None:
    """Days since 1970, or NaN. None if the dates leave their order or their century open."""
    days = _days(dates, "ISO8601")
    # The tolerant parser is slow, but a column has few different days, and few times of day.
    parts = dates[np.isnan(days)].str.extract(f"^{_DATE}$")
    fields = parts["day"].str.extract(_DIGITS).astype(float)
    first, second, last = fields[0], fields[1], fields[2]
    lead, digits = (first > 12).sum() - (second > 12).sum(), first.notna()
    # Points mean that the day comes first, and 01/01/2020 is the same either way.
    open_order = not lead and (digits & (first != second) & ~parts["day"].str.contains(r"\.")).any()
    if open_order or (last.max() <= 31 and last.nunique() > max(first.nunique(), 12)):  # As in 20-01-31.
        return None
    # Two digits are a year from 1930 to 2029, as in a spreadsheet. The parser would go by today's date.
    written = parts["day"].str.replace(
        r"^(?!\d{4})(.*\D)(\d\d)$", lambda date: f"{date[1]}{1930 + (int(date[2]) - 30) % 100}", regex=True
    )
    ordered = _days(written.str.replace("[-.]", "/", regex=True), "%m/%d/%Y" if lead < 0 else "%d/%m/%Y")
    whole = np.where(digits, ordered, _days(written.mask(digits, ""), "mixed"))
    # Years at both ends of that century may well be neighbours, as 29 and 30 are.
    if len(short := whole[written != parts["day"]]) and np.ptp(short) > 95 * 365:
        return None
    days[np.isnan(days)] = whole + _days("1970-01-01 " + parts["time"].fillna("00:00"), "mixed")
    return days


def _days(texts: pd.Series, form: str) -> Floats:
    codes, distinct = pd.factorize(texts)
    with warnings.catch_warnings(action="ignore"):
        moments = pd.to_datetime(distinct, format=form, errors="coerce", utc=True)
    return ((moments - pd.Timestamp(0, unit="s", tz="UTC")) / pd.Timedelta(days=1)).to_numpy(float)[codes]
