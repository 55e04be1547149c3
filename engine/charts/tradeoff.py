"""Error against advantage over the budget (Fig. 1), and each of them against the budget."""

from dataclasses import dataclass
from typing import Any

import altair as alt
import pandas as pd

from ..reading import tradeoff as curves
from ..reading.tradeoff import Lens, Side, ellipses, fronts, named_for, paired_fronts, query_sets
from ..reading.view import View
from ..store.reader import Results
from . import theme
from .parts import BUDGET_TITLE, ERROR_TITLE, NOISE, either, field, floor_line, key, quantity, tooltips

_COLOURS = {
    curves.HELD_OUT: theme.ADVANTAGE,
    curves.EXACT: theme.ADVANTAGE,
    curves.TRIALS: theme.AMBER,
    curves.REFERENCE: theme.ESTIMATE,
    curves.BOUND: theme.BOUND,
}
_LEAKS = {"": "Advantage β", "_p90": "90th percentile of advantage", "_p99": "99th percentile of advantage"}
_MILESTONES = (1, 10, 30, 100, 300)
_TOOLTIP = ("curve", "budget", "error", "advantage", "advantage_low", "advantage_high", "floor")


def tradeoff_chart(
    results: Results, view: View, lens: Lens | None = None, height: int = 440, cloud: bool = True
) -> theme.Chart:
    """Without its `cloud` of query sets it suits a small space."""
    lens = lens or Lens()
    rows = fronts(results, view, lens)
    if rows["error"].isna().all():
        return budget_curves(rows, "advantage", lens.across, lens.tail).properties(height=height)
    return pareto_curves(
        rows, lens.across, query_sets(results, view, lens) if cloud else None, height, lens.tail
    )


def budget_chart(results: Results, view: View, lens: Lens, value: str) -> theme.Chart:
    """`value` is "error" or "advantage"."""
    rows = fronts(results, view, lens)
    if value == "error":
        rows = rows[rows["curve"] != curves.BOUND]
    return budget_curves(rows, value, lens.across, lens.tail)


def paired_chart(first: Side, second: Side, level: str = "mean") -> theme.Chart:
    rows, tail = paired_fronts(first, second, level), Lens(level=level).tail
    if rows.groupby("study")["error"].count().min() == 0:
        return budget_curves(rows, "advantage", "study", tail)
    return pareto_curves(rows, "study", height=400, tail=tail)


def pareto_curves(
    rows: pd.DataFrame,
    across: str | None = None,
    points: pd.DataFrame | None = None,
    height: int = theme.HEIGHT,
    tail: str = "",
) -> theme.Chart:
    """`rows` as `fronts` gives them, a curve for each value of `across`; `points` as `query_sets` does."""
    series, marked = _Series.of(rows, across, "floor" in rows, tail), _marked(rows, across)
    y = quantity("advantage", _LEAKS[tail], nice=False, padding=26)
    x = quantity("error", ERROR_TITLE, zero=False, nice=False, padding=52)
    base = series.base.encode(x=x, y=y, order=field("budget"))
    coloured, at_marks = base.encode(color=series.colour), f"indexof({marked}, datum.budget) >= 0"
    layers: list[Any] = []
    if points is not None and len(points):
        layers += _cloud(points, _COLOURS[rows["curve"].iloc[0]], at_marks)
    if "advantage_low" in rows:
        bars = coloured.transform_filter(at_marks).mark_rule(strokeWidth=2)
        layers.append(bars.encode(y=y | {"field": "advantage_low"}, y2=alt.Y2(field="advantage_high")))
    layers += [coloured.mark_line(), series.dots(coloured, 34)]
    if "floor" in rows:
        layers = _floored(layers, rows, coloured if across else base, y)
    highest = rows.groupby("curve")["advantage"].mean().fillna(0).idxmax()
    labels = (
        base.transform_filter(f"{at_marks} && datum.curve == {highest!r}" if not across else at_marks)
        .transform_calculate(
            label="'T = ' + datum.budget",
            top="isValid(datum.advantage_high) ? datum.advantage_high : datum.advantage",
        )
        .mark_text(align="left", dx=7, dy=-12, fontSize=13, fontWeight=700, color=theme.GREY)
    )
    layers.append(labels.encode(y=y | {"field": "top"}, text=field("label", "nominal")))
    return alt.layer(*layers, height=height)


def budget_curves(rows: pd.DataFrame, value: str, across: str | None = None, tail: str = "") -> theme.Chart:
    """One column of `fronts` against the budget, with its interval and, for a leak, its floor."""
    floored, alone = value != "error" and "floor" in rows, rows["budget"].nunique() == 1
    series = _Series.of(rows, across, floored, tail, columns=2)
    colour = series.colour
    if value == "error" and not across and rows["curve"].nunique() == 1:
        colour = key("series", {rows["curve"].iloc[0]: theme.ERROR})
    x = quantity("budget", BUDGET_TITLE, zero=False, nice=False, padding=8)
    ticks = {"values": rows["budget"].unique().tolist()} if rows["budget"].nunique() <= 6 else {}
    y = quantity(value, _LEAKS[tail] if value == "advantage" else None)
    base = series.base.encode(x=x | {"axis": {"format": "d"} | ticks}, y=y)
    coloured = base.encode(color=colour)
    layers: list[Any] = []
    if f"{value}_low" in rows:
        band = coloured.mark_rule(strokeWidth=2) if alone else coloured.mark_area(opacity=theme.BAND_OPACITY)
        layers.append(band.encode(y=y | {"field": f"{value}_low"}, y2=alt.Y2(field=f"{value}_high")))
    layers += [coloured.mark_line(), series.dots(coloured, 90 if alone else 22)]
    if floored:
        layers = _floored(layers, rows, coloured if across else base, y)
    return alt.layer(*layers, height=300)


@dataclass(frozen=True)
class _Series:
    """The rows of a chart, each with its legend entry as `series`, and how the curves are told apart."""

    base: alt.Chart
    colour: Any
    marks: dict[str, Any]

    @classmethod
    def of(
        cls, rows: pd.DataFrame, across: str | None, floored: bool, tail: str, columns: int = 4
    ) -> "_Series":
        column = across or "curve"
        values = rows[column].unique().tolist()
        names = {each: each if isinstance(each, str) else str(View(**{column: each})) for each in values}
        colours = theme.series_colours(across, values) if across else [_COLOURS[each] for each in values]
        named = dict(zip(names.values(), colours, strict=True)) | ({NOISE: theme.FLOOR} if floored else {})
        shapes = theme.shape_scale(column, values)
        marks = {
            "shape": field(column, "nominal") | {"scale": shapes, "legend": None},
            "tooltip": tooltips(rows, dict.fromkeys((column, *_TOOLTIP)), advantage=_LEAKS[tail]),
        }
        colour = key("series", named, columns=columns, shapes=shapes["range"])
        base = alt.Chart(named_for(rows.assign(series=rows[column].map(names)), tail))
        if tail:
            base = base.transform_calculate(advantage=f"datum.advantage{tail}", floor=f"datum.floor{tail}")
        return cls(base, colour, marks)

    def dots(self, chart: alt.Chart, size: int) -> alt.Chart:
        return chart.mark_point(filled=True, size=size, opacity=1).encode(**self.marks)


def _floored(layers: list[Any], rows: pd.DataFrame, base: alt.Chart, y: Any) -> list[Any]:
    """Each floor as a dashed line, in `base`'s colours if it has any, over a halo."""
    y = y | {"field": "floor"}
    if rows["floor"].nunique() == 1 or rows["budget"].nunique() == 1:
        level = alt.Chart(
            alt.InlineData(values=[{"floor": value} for value in rows["floor"].dropna().unique().tolist()])
        )
        return [
            *layers,
            level.mark_rule(color=theme.FLOOR, strokeDash=theme.FLOOR_DASH, strokeWidth=1.8).encode(y=y),
        ]
    floors = base.encode(y=y, detail=field("series", "nominal"))
    halo = floors.mark_line(
        color=theme.FLOOR, strokeWidth=13, opacity=0.22, strokeJoin="round", strokeCap="round"
    )
    return [halo, *layers, floor_line(floors)]


def _cloud(points: pd.DataFrame, colour: str, at_marks: str) -> list[alt.Chart]:
    """Each query set, and each budget's ellipse; those of the labelled budgets are drawn stronger."""
    place: dict[str, Any] = {"x": field("error"), "y": field("advantage")}
    dots = alt.Chart(points).mark_circle(size=13, color=colour)
    outlines = alt.Chart(ellipses(points)).mark_line(strokeWidth=1, color=colour)
    return [
        dots.encode(
            **place, opacity=either(at_marks, 0.6, 0.18), tooltip=tooltips(points, repeat="Query set")
        ),
        outlines.encode(
            **place,
            opacity=either(at_marks, 0.8, 0.13),
            detail=field("budget", "nominal"),
            order=field("step"),
        ),
    ]


def _marked(rows: pd.DataFrame, across: str | None) -> list[int]:
    """The budgets to label: each curve's last, and for one curve its first and round ones well between."""
    if across:
        return sorted(set(rows.groupby(across)["budget"].max().tolist()))
    budgets = sorted(rows["budget"].unique().tolist())
    if len(budgets) <= len(_MILESTONES):
        return budgets
    between = [budget for budget in budgets if budget in _MILESTONES and 2 * budget <= budgets[-1]]
    return sorted({budgets[0], *between, budgets[-1]})
