"""Numbers and dates as they are written in tables."""

from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..arrays import Floats

Mark = Literal[".", ","]

DATE_FORMATS = ("%d.%m.%Y", "%d %b %Y", "%d/%m/%Y", "%m/%d/%Y")
_SPACES = " \u00a0\u202f'’"
_EITHER_WAY = r"[+−-]?[1-9][0-9]{0,2}[.,][0-9]{3}"


def parse_numbers(cells: pd.Series, mark: Mark) -> Floats:
    """Each cell's value with this decimal mark, or NaN. Thousands may be grouped."""
    text = pa.array(cells, pa.large_string())
    if mark == ".":
        try:
            return np.array(pc.cast(text, pa.float64()))
        except pa.ArrowInvalid:
            pass
    grouping = f"[{',' if mark == '.' else '.'}{_SPACES}]"
    whole = f"([0-9]+|[1-9][0-9]{{0,2}}({grouping}[0-9]{{3}})+)"
    pattern = f"(?i)^[+-]?(({whole}([{mark}][0-9]*)?|[{mark}][0-9]+)(e[+-]?[0-9]+)?|inf|infinity)$"
    text = pc.replace_substring(text, "−", "-")
    text = pc.if_else(pc.match_substring_regex(text, pattern), text, "nan")
    text = pc.replace_substring(pc.replace_substring_regex(text, grouping, ""), mark, ".")
    return np.array(pc.cast(text, pa.float64()))


def evident_mark(cells: pd.Series) -> Mark | None:
    """The decimal mark under which more of the cells are numbers, if there is one."""
    marked = cells[cells.str.contains("[.,]")].iloc[:10_000]
    if marked.empty:
        return None
    point, comma = (np.count_nonzero(~np.isnan(parse_numbers(marked, mark))) for mark in (".", ","))
    return None if point == comma else "." if point > comma else ","


def ambiguous_numbers(cells: pd.Series) -> pd.Series:
    """The cells such as 1,234 and 1.234, which are numbers under either mark."""
    return cells[cells.str.fullmatch(_EITHER_WAY)]


def date_readings(cells: pd.Series) -> list[Floats]:
    """Each different way to read all the cells as dates, in days since 1970."""
    year_first = cells.str.match(r"[0-9]{4}[-/][0-9]{2}[-/][0-9]{2}").all()
    if not year_first and not cells.str.fullmatch(r"[0-9]{1,2}[./ ]\w{1,3}[./ ][0-9]{4}").all():
        return []
    readings: list[Floats] = []
    for form in ("ISO8601",) if year_first else DATE_FORMATS:
        moments = pd.to_datetime(cells, format=form, errors="coerce", utc=True)
        days = ((moments - pd.Timestamp(0, unit="s", tz="UTC")) / pd.Timedelta(days=1)).to_numpy(float)
        if not np.isnan(days).any() and not any(np.array_equal(days, other) for other in readings):
            readings.append(days)
    return readings
