"""Defended audits against the plain one."""

import altair as alt
import pandas as pd

from ..reading.defences import curves, score_curves
from ..reading.view import View
from ..store.reader import Results
from .parts import ERROR_TITLE, field, floor_line, key, quantity, tooltips
from .theme import (
    AMBER,
    BAND_OPACITY,
    BLUE,
    GREEN,
    GREY,
    HEIGHT,
    INDIGO,
    OLIVE,
    PURPLE,
    SHAPES,
    SKY,
    VERMILION,
    Chart,
)

_COLOURS = {
    "none": VERMILION,
    "noise": BLUE,
    "rounding": SKY,
    "labels_only": AMBER,
    "output_dp": INDIGO,
    "forget_only": OLIVE,
    "designed": GREEN,
    "score_only": PURPLE,
    "study": GREY,
    "other": GREY,
}
_SHOWN = [
    "label",
    "budget",
    "repeats",
    "error",
    "advantage",
    "advantage_low",
    "advantage_high",
    "advantage_p99",
]
_TITLES = {"advantage": "Mean advantage β", "advantage_p99": "99th percentile of β, one query set"}


def defence_curves(
    results: Results,
    view: View,
    against: tuple[Results, ...] = (),
    metric: str = "advantage",
    error: float | None = None,
) -> Chart:
    """Each defence over growing budgets. `error` is marked, where they are to be compared."""
    rows = curves(results, view, against)
    rows = rows[rows["defence"] != "repeated"]
    layers = _layers(rows, metric, columns=3)
    if metric == "advantage_p99":
        floor = rows.loc[rows["defence"] == "none", ["error", "decoy_p99"]]
        layers.insert(0, floor_line(alt.Chart(floor)).encode(x=field("error"), y=field("decoy_p99")))
    if error is not None:
        layers.insert(
            0,
            alt.Chart(alt.InlineData(values=[{"error": error}]))
            .mark_rule(color=GREY)
            .encode(x=field("error")),
        )
    return alt.layer(*layers, height=HEIGHT + 60)


def score_against_responses(results: Results, view: View) -> Chart:
    return alt.layer(*_layers(score_curves(results, view), "advantage"), height=HEIGHT)


def noise_and_repeats(results: Results, view: View) -> Chart:
    """The plain and the noisy curve, and the way back from one to the other as each query is repeated."""
    rows = curves(results, view)
    repeated = rows[rows["defence"] == "repeated"]
    noisy = rows[(rows["defence"] == "noise") & rows["budget"].isin(repeated["budget"])]
    path = pd.concat([noisy, repeated])[_SHOWN]
    # The last points all but coincide.
    named = path["repeats"].isin([1, 4, path["repeats"].max()])
    base = alt.Chart(path.assign(times=("×" + path["repeats"].astype(str)).where(named, ""))).encode(
        x=field("error"), y=field("advantage")
    )
    return alt.layer(
        *_layers(rows[rows["defence"].isin(["none", "noise"])], "advantage"),
        base.mark_point(color=INDIGO, shape="diamond", size=150, strokeWidth=2).encode(
            tooltip=tooltips(path)
        ),
        base.mark_text(color=INDIGO, dx=14, dy=-14, fontSize=13, fontWeight=600).encode(
            text=field("times", "nominal")
        ),
        height=HEIGHT,
    )


def _layers(rows: pd.DataFrame, metric: str, columns: int = 0) -> list[alt.Chart]:
    kinds = rows.drop_duplicates("label")
    named = dict(zip(kinds["label"], kinds["defence"].map(_COLOURS), strict=True))
    shapes = [SHAPES[place % len(SHAPES)] for place in range(len(named))]
    place = {"x": quantity("error", ERROR_TITLE, zero=True), "y": quantity(metric, _TITLES[metric])}
    base = alt.Chart(rows[_SHOWN]).encode(**place, color=key("label", named, columns=columns, shapes=shapes))
    shape = field("shape", "nominal") | {"scale": {"domain": list(named), "range": shapes}, "legend": None}
    layers = [
        base.mark_line().encode(order=field("budget")),
        base.transform_calculate(shape="datum.label")
        .mark_point(filled=True, opacity=1, size=45)
        .encode(shape=shape, tooltip=tooltips(rows, _SHOWN)),
    ]
    if metric != "advantage":
        return layers
    plain = alt.Chart(rows.loc[rows["defence"] == "none", _SHOWN]).mark_area(
        color=VERMILION, opacity=BAND_OPACITY
    )
    return [
        plain.encode(x=place["x"], y=quantity("advantage_low", _TITLES[metric]), y2=field("advantage_high")),
        *layers,
    ]
