"""Pieces that several charts share."""

from collections.abc import Iterable, Sequence
from typing import Any

import altair as alt
import pandas as pd

from ..wording.terms import term
from .theme import FLOOR, FLOOR_DASH

ERROR_TITLE = "Audit error (1 is guessing)"
BUDGET_TITLE = "Budget T (queries)"
NOISE = "Noise floor (decoys)"
_ENTRY, _LETTER = 30, 6
"""The pixels that a legend's entry takes, and each of its letters."""
_ROOM = "containerSize()[0] ? containerSize()[0] - 60 : width"
_DASH = "M-1.1,-.17h.85v.34h-.85zM.25,-.17h.85v.34h-.85z"


class Channel(alt.SchemaBase):
    """An encoding channel that `|` extends. Altair takes 10 ms to convert one given as a dict or text."""

    _schema = {"type": "object"}  # noqa: RUF012

    def __or__(self, more: dict[str, Any]) -> "Channel":
        return Channel(**self._kwds | more)


def tooltips(rows: pd.DataFrame, columns: Iterable[str] | None = None, **titles: str) -> list[Any]:
    """For those of `columns` that the rows have."""
    shown = []
    for name in (name for name in (rows if columns is None else columns) if name in rows):
        title, numeric = titles.get(name, term(name).title), rows[name].dtype.kind in "fiu"
        shown.append(
            Channel(field=name, type="quantitative", title=title, format=",.4~r")
            if numeric
            else Channel(field=name, type="nominal", title=title)
        )
    return shown


def quantity(column: str, title: str | None = None, **scale: Any) -> Any:
    """A position channel, as in `x=quantity("error", zero=False)`."""
    channel = Channel(field=column, type="quantitative", title=title or term(column).title)
    return channel | ({"scale": scale} if scale else {})


def field(column: str, kind: str = "quantitative") -> Any:
    """A channel with no title or scale of its own."""
    return Channel(field=column, type=kind)


def either(test: str, then: float, otherwise: float) -> Any:
    """A channel with one of two constant values."""
    return Channel(condition={"test": test, "value": then}, value=otherwise)


def key(
    column: str, named: dict[str, str], title: str | None = None, columns: int = 0, shapes: Sequence[str] = ()
) -> Any:
    """A colour channel with its legend, in which a floor is a dash. `columns` wraps a long legend."""
    symbols = list(shapes) or [_DASH if colour == FLOOR else "circle" for colour in named.values()]
    symbols += [_DASH] * (len(named) - len(symbols))
    legend = {"symbolType": {"expr": f"{symbols}[datum.index]"}, "symbolStrokeWidth": 0, "symbolSize": 110}
    return Channel() | {
        "field": column,
        "type": "nominal",
        "scale": {"domain": list(named), "range": list(named.values())},
        "legend": legend | {"title": title, "columns": {"expr": _columns(named, columns)}},
    }


def _columns(entries: Iterable[str], most: int) -> str:
    """As many as fit the chart, which may be as narrow as a phone."""
    widths = [_ENTRY + _LETTER * len(entry) for entry in entries]
    fitting = f"max(1, floor(({_ROOM}) / {max(widths, default=1)}))"
    return f"min({most}, {fitting})" if most else f"{sum(widths)} <= ({_ROOM}) ? 0 : {fitting}"


def floor_line(chart: alt.Chart) -> alt.Chart:
    return chart.mark_line(color=FLOOR, strokeDash=FLOOR_DASH, strokeWidth=1.8)


def diagonal(low: float, high: float, x: str, y: str) -> alt.Chart:
    """The line on which the two axes are equal."""
    ends = alt.InlineData(values=[{x: low, y: low}, {x: high, y: high}])
    return floor_line(alt.Chart(ends)).encode(x=field(x), y=field(y))
