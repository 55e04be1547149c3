"""Unlearning methods side by side."""

from dataclasses import dataclass

import altair as alt
import pandas as pd

from ..audit.cube import TRAINED
from ..reading import comparison as reading
from ..reading.comparison import Question
from ..store.reader import Results
from ..tasks.known import utilities
from .parts import ERROR_TITLE, diagonal, field, key, quantity, tooltips
from .theme import (
    ADVANTAGE,
    AMBER,
    BLUE,
    ERROR,
    EXPOSURE,
    FLOOR,
    FLOOR_DASH,
    HEIGHT,
    Chart,
    series_colours,
)

UNCHANGED = "no unlearning"
_ROW_HEIGHT = 16
_LANES = {
    "axis": {"labelLimit": 170, "grid": True, "tickBand": "extent"},
    "scale": {"type": "band", "paddingInner": 0.35, "paddingOuter": 0.175},
}
_STAGES = {"before": ("Before unlearning", FLOOR), "after": ("After", BLUE), "both": ("Both", ADVANTAGE)}


@dataclass(frozen=True)
class Estimates:
    title: str
    """The axis's. A name in braces is a column's value."""
    series: dict[str, tuple[str, str]]
    """For each column, its legend entry and colour."""
    zero: bool = True


_ROLES = (("Validation", BLUE), ("Retained", AMBER), ("Forget set", ADVANTAGE))
ESTIMATES = {
    "forget": Estimates(
        "U-LiRA's advantage (TPR − FPR)",
        {"forget_advantage": ("Forgotten samples", ADVANTAGE), "unseen_advantage": ("Unseen samples", FLOOR)},
    ),
    "retained": Estimates("LiRA's advantage (TPR − FPR)", {"retained_advantage": ("Retained", EXPOSURE)}),
    **{
        utility.key: Estimates(utility.heading, dict(zip(utility.columns, _ROLES, strict=True)), zero=False)
        for utility in utilities()
    },
    "loss": Estimates("Loss on validation samples", {"validation_loss": ("Loss", BLUE)}, zero=False),
    "error": Estimates(ERROR_TITLE, {"error": ("Error", ERROR)}),
    "leak": Estimates("Mean advantage at error {max_error:.2f}", {"advantage_at_error": ("Leak", ADVANTAGE)}),
    "advantage": Estimates(
        "Mean advantage with the audit's {transcript_budget} queries",
        {f"advantage_{stage}": look for stage, look in _STAGES.items()},
    ),
    "exposure": Estimates(
        "Mean advantage with the sample itself as the only query",
        {f"exposure_{stage}": look for stage, look in _STAGES.items()},
    ),
}


def has_estimates(rows: pd.DataFrame, name: str) -> bool:
    return bool(rows.reindex(columns=list(ESTIMATES[name].series)).notna().any(axis=None))


def estimates_chart(results: Results, question: Question, name: str) -> Chart:
    return intervals_chart(reading.compare(results, question), name)


def intervals_chart(rows: pd.DataFrame, name: str) -> Chart:
    """A line a method, with a point and its 95% interval for each of the columns of `ESTIMATES[name]`."""
    shown = ESTIMATES[name]
    series, zero, title = shown.series, shown.zero, shown.title.format(**rows.iloc[-1])
    parts = [
        rows[["method", column, f"{column}_low", f"{column}_high"]]
        .set_axis(["method", "value", "low", "high"], axis=1)
        .assign(series=entry)
        for column, (entry, _) in series.items()
    ]
    points = named(pd.concat(parts).dropna(subset="value"))
    names, methods = [entry for entry, _ in series.values()], points["method"].unique().tolist()
    order = [method for method in named(rows)["method"] if method in methods]
    legend = {} if len(series) > 1 else {"legend": None}
    base = alt.Chart(points).encode(
        y=field("method", "nominal") | {"sort": order, "title": None} | _LANES,
        yOffset=field("series", "nominal") | {"sort": names},
        color=key("series", dict(series.values()), shapes=["circle"] * len(series)) | legend,
        tooltip=tooltips(points, value=title, low="95% low", high="95% high"),
    )
    layers = [
        base.mark_rule(strokeWidth=2).encode(x=quantity("low", title, zero=zero), x2=field("high")),
        base.mark_point(filled=True, size=55, opacity=1).encode(x=quantity("value", title, zero=zero)),
    ]
    return alt.layer(*layers).properties(height=110 + len(order) * (_ROW_HEIGHT + 7 * len(series)))


def roc_chart(results: Results, role: str) -> Chart:
    """On log axes, down to the FPR that the negatives resolve."""
    points = named(reading.roc(results, role))
    least = float(min(points["fpr"].min(), points["tpr"].min()))
    ticks = {"axis": {"values": [1e-4, 1e-3, 1e-2, 0.1, 1], "format": "~%"}}
    lines = (
        alt.Chart(points)
        .mark_line()
        .encode(
            x=quantity("fpr", "False-positive rate", type="log", nice=False) | ticks,
            y=quantity("tpr", "True-positive rate", type="log", nice=False) | ticks,
            color=_colours(points),
            tooltip=tooltips(points, fpr="FPR", tpr="TPR"),
        )
    )
    return alt.layer(lines, diagonal(least, 1, "fpr", "tpr")).properties(height=HEIGHT + 40)


def error_by_share_chart(results: Results, question: Question) -> Chart:
    """A line a method through its dishonest owners, in the order of η."""
    owners = reading.dishonest_owners(results, question)
    base = alt.Chart(owners).encode(
        x=quantity("shift_share", "Share of the honest effect that the cheat achieved")
        | {"axis": {"format": "%"}},
        color=_colours(owners),
        tooltip=tooltips(owners, ["method", "eta", "shift_share", "error", "error_low", "error_high"]),
    )
    error = quantity("error", "Audit error α + α′")
    return alt.layer(
        base.mark_line().encode(y=error, order=field("eta")),
        base.mark_rule().encode(y=field("error_low"), y2=field("error_high")),
        base.mark_point(filled=True, size=60, opacity=1).encode(y=error),
    ).properties(height=HEIGHT + 40)


def leak_by_error_chart(results: Results, question: Question) -> Chart:
    """Each method's trade-off over the budgets, and the error at which they are compared."""
    question = reading.settled(results, question)
    each = (curve.assign(method=method) for method, curve in reading.curves(results, question).items())
    curves, error = pd.concat(each)[["method", "budget", "error", "advantage"]], question.error
    lines = (
        alt.Chart(curves)
        .mark_line()
        .encode(
            x=quantity("error", ERROR_TITLE, zero=False),
            y=quantity("advantage"),
            order=field("budget"),
            color=_colours(curves),
            tooltip=tooltips(curves, ["method", "budget", "error", "advantage"]),
        )
    )
    mark = alt.Chart(alt.InlineData(values=[] if error is None else [{"error": error}]))
    rule = mark.mark_rule(color=FLOOR, strokeDash=FLOOR_DASH, strokeWidth=1.8).encode(x=field("error"))
    return alt.layer(lines, rule).properties(height=HEIGHT + 40)


def named(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(method=rows["method"].replace(TRAINED.method, UNCHANGED))


def _colours(rows: pd.DataFrame) -> dict[str, object]:
    methods = [method for method in rows["method"].unique() if method != UNCHANGED]
    fixed = {UNCHANGED: FLOOR} if (rows["method"] == UNCHANGED).any() else {}
    return key(
        "method", fixed | dict(zip(methods, series_colours("method", methods), strict=True)), columns=5
    )
