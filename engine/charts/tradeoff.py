"""Error against advantage over the budget (Fig. 1), and each of them against the budget."""

from typing import Any

import altair as alt
import pandas as pd

from ..reading import fronts as curves
from ..reading.fronts import Lens, ellipses, fronts, query_sets
from ..reading.pairs import Side, paired_fronts
from ..reading.terms import term
from ..reading.view import View
from ..store.reader import Results
from . import theme
from .parts import BUDGET_TITLE, ERROR_TITLE, NOISE, floor_line, key, quantity, tooltips

_COLOURS = {
    curves.HELD_OUT: theme.ADVANTAGE,
    curves.EXACT: theme.ADVANTAGE,
    curves.TRIALS: theme.AMBER,
    curves.REFERENCE: theme.ESTIMATE,
    curves.BOUND: theme.BOUND,
}
_MILESTONES = (1, 10, 30, 100, 300)
_TOOLTIP = ("curve", "budget", "error", "advantage", "advantage_low", "advantage_high", "floor")


def tradeoff_chart(results: Results, view: View, lens: Lens | None = None, height: int = 440) -> theme.Chart:
    lens = lens or Lens()
    rows = fronts(results, view, lens)
    if rows["error"].isna().all():
        return budget_curves(rows, "advantage", lens.across).properties(height=height)
    return pareto_curves(rows, lens.across, query_sets(results, view, lens)).properties(height=height)


def budget_chart(results: Results, view: View, lens: Lens, value: str) -> theme.Chart:
    """`value` is "error" or "advantage"."""
    rows = fronts(results, view, lens)
    if value == "error":
        rows = rows[rows["curve"] != curves.BOUND]
    return budget_curves(rows, value, lens.across)


def paired_chart(first: Side, second: Side, level: str = "mean") -> theme.Chart:
    rows = paired_fronts(first, second, level)
    if rows.groupby("study")["error"].count().min() == 0:
        return budget_curves(rows, "advantage", "study")
    return pareto_curves(rows, "study").properties(height=400)


def pareto_curves(
    rows: pd.DataFrame, across: str | None = None, points: pd.DataFrame | None = None
) -> theme.Chart:
    """`rows` as `fronts` gives them, a curve for each value of the column `across`; `points` as `query_sets`."""
    base, colour, named = _series(rows, across, "floor" in rows)
    base = base.encode(x=quantity("error", ERROR_TITLE, zero=False, padding=14), order={"field": "budget"})
    y = quantity("advantage", padding=14)
    layers: list[Any] = []
    if points is not None and len(points):
        layers += _cloud(points, next(iter(named.values())), _marked(rows))
    if "advantage_low" in rows:
        layers.append(
            base.mark_rule(strokeWidth=1.5, opacity=0.4).encode(
                y=y | {"field": "advantage_low"}, y2="advantage_high:Q", color=colour
            )
        )
    layers.append(base.mark_line().encode(y=y, color=colour))
    if "floor" in rows:
        layers.append(floor_line(base).encode(y=y | {"field": "floor"}, detail="series:N"))
    layers.append(_dots(base, rows, across).encode(y=y, color=colour))
    labelled = _marked(rows) if across is None else [int(rows["budget"].max())]
    only = "" if across else f" && datum.curve == {rows['curve'].iloc[0]!r}"
    layers.append(
        base.transform_filter(f"indexof({labelled}, datum.budget) >= 0{only}")
        .transform_calculate(label="'T = ' + datum.budget")
        .mark_text(dx=7, dy=-13, align="left", fontWeight=600, color=theme.GREY)
        .encode(y=y, text="label:N")
    )
    return alt.layer(*layers).properties(height=theme.HEIGHT)


def budget_curves(rows: pd.DataFrame, value: str, across: str | None = None) -> theme.Chart:
    """One column of `fronts` against the budget, with its interval and, for a leak, its floor."""
    floored = value != "error" and "floor" in rows
    base, colour, named = _series(rows, across, floored, columns=2)
    if value == "error" and not across and len(named) == 1:
        colour = key("series", dict.fromkeys(named, theme.ERROR))
    x = quantity("budget", BUDGET_TITLE, zero=False, nice=False, padding=8) | {
        "axis": {"format": "d", "tickMinStep": 1}
    }
    base, y = base.encode(x=x), quantity(value)
    layers: list[Any] = []
    if f"{value}_low" in rows:
        alone = rows["budget"].nunique() == 1
        band = base.mark_rule(strokeWidth=2) if alone else base.mark_area(opacity=theme.BAND_OPACITY)
        layers.append(band.encode(y=y | {"field": f"{value}_low"}, y2=f"{value}_high:Q", color=colour))
    layers += [
        base.mark_line().encode(y=y, color=colour),
        _dots(base, rows, across, 22).encode(y=y, color=colour),
    ]
    if floored:
        floor = (
            floor_line(base)
            if rows["budget"].nunique() > 1
            else base.mark_tick(color=theme.FLOOR, size=40, orient="horizontal")
        )
        layers.append(floor.encode(y=y | {"field": "floor"}, detail="series:N"))
    return alt.layer(*layers).properties(height=300)


def _series(
    rows: pd.DataFrame, across: str | None, floored: bool, columns: int = 4
) -> tuple[alt.Chart, dict[str, Any], dict[str, str]]:
    """A chart of the rows with each one's legend entry as `series`, its colour channel, and the colours."""
    if across is None:
        series, named = rows["curve"], {curve: _COLOURS[curve] for curve in rows["curve"].unique()}
    else:
        values = rows[across].unique().tolist()
        names = {
            value: str(View(**{across: value})) if isinstance(value, float) else value for value in values
        }
        series = rows[across].map(names)
        named = dict(zip(names.values(), theme.series_colours(across, values), strict=True))
    legend = named | ({NOISE: theme.FLOOR} if floored else {})
    return alt.Chart(rows.assign(series=series)), key("series", legend, columns=columns), named


def _dots(base: alt.Chart, rows: pd.DataFrame, across: str | None, size: int = 42) -> alt.Chart:
    shown = (*([across] if across else []), *_TOOLTIP, "signal")
    dots = base.mark_point(filled=True, size=size, opacity=1).encode(
        tooltip=tooltips(rows, shown, floor=term("noise_floor").title)
    )
    return (
        dots.encode(shape=alt.Shape("series:N", legend=None))
        if across and rows[across].nunique() <= 8
        else dots
    )


def _cloud(points: pd.DataFrame, colour: str, marked: list[int]) -> list[alt.Chart]:
    """Each query set, and each budget's ellipse; those of the labelled budgets are drawn stronger."""
    place = {"x": "error:Q", "y": "advantage:Q"}
    strong = f"indexof({marked}, datum.budget) >= 0"
    return [
        alt.Chart(points)
        .mark_circle(size=13, opacity=0.2, color=colour)
        .encode(**place, tooltip=tooltips(points, repeat="Query set")),
        alt.Chart(ellipses(points))
        .mark_line(strokeWidth=1, color=colour)
        .encode(
            **place,
            detail="budget:N",
            order="step:Q",
            opacity={"condition": {"test": strong, "value": 0.8}, "value": 0.16},
        ),
    ]


def _marked(rows: pd.DataFrame) -> list[int]:
    """The budgets to label: the first, the last, and round ones well between."""
    budgets = sorted(rows["budget"].unique().tolist())
    between = [budget for budget in budgets if budget in _MILESTONES and 2 * budget <= budgets[-1]]
    return sorted({budgets[0], *between, budgets[-1]})
