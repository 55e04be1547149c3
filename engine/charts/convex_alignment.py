"""Fig. 3: γ_Q over η, z*, Q and D_u in a convex study."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from ..reading.geometry import forget_trend, targets, trend
from ..reading.view import View
from ..store.reader import Results
from . import theme
from .certificates import agreement, log_axis
from .parts import field, key, quantity, tooltips

_COEFFICIENTS = {"gamma": "Exact γ_Q", "lambda_conv": "λ_conv", "kappa": "κ"}
_LEVELS = {"gamma_p50": "Median", "gamma_p90": "p90", "gamma_p99": "p99"}
_BINS = 36


def eta_chart(results: Results, view: View, secret: str) -> theme.Chart:
    rows = trend(results, "eta", view, secret).rename(columns=_COEFFICIENTS)
    rows = rows.melt("eta", list(_COEFFICIENTS.values()), "coefficient")
    colours = dict(zip(_COEFFICIENTS.values(), (theme.ALIGNMENT, theme.AMBER, theme.FLOOR), strict=True))
    base = alt.Chart(rows).encode(
        x=quantity("eta", "Honesty η (above 1: over-unlearning)"),
        y=log_axis("value", "Coefficient", rows["value"]),
        color=key("coefficient", colours),
    )
    lines = base.transform_filter("datum.coefficient != 'Exact γ_Q'").transform_calculate(
        over="datum.eta > 1"
    )
    dots = base.transform_filter("datum.coefficient == 'Exact γ_Q'").mark_circle(size=40, opacity=1)
    return alt.layer(
        lines.mark_line().encode(detail=field("over", "nominal")),
        dots.encode(tooltip=tooltips(rows)),
        height=theme.HEIGHT,
    )


def targets_chart(results: Results, view: View) -> theme.Chart:
    gamma = targets(results, view)["gamma"].dropna().to_numpy()
    x = log_axis("from", "Alignment γ_Q", gamma)
    low, high = x["scale"]["domain"]
    edges = np.geomspace(low, high, _BINS + 1)
    counts = np.histogram(gamma.clip(edges[0], edges[-1]), edges)[0]
    rows = pd.DataFrame({"from": edges[:-1], "to": edges[1:], "samples": counts})
    levels = pd.DataFrame({"level": ["p90", "p99"], "from": np.percentile(gamma, [90, 99]), "lift": [8, 24]})
    bars = alt.Chart(rows).mark_rect(color=theme.ALIGNMENT, opacity=0.75, x2Offset=-1)
    marks = alt.Chart(levels).encode(x=x, tooltip=tooltips(levels, ["level", "from"], **{"from": "γ_Q"}))
    return alt.layer(
        bars.encode(
            x=x,
            x2=field("to"),
            y=quantity("samples", "Retained samples"),
            y2=alt.Y2Datum(0),
            tooltip=tooltips(rows),
        ),
        marks.mark_rule(color=theme.ADVANTAGE, strokeWidth=2),
        marks.mark_text(
            color=theme.ADVANTAGE, align="right", dx=-4, fontWeight=600, y=alt.expr("datum.lift")
        ).encode(text=field("level", "nominal")),
        height=theme.HEIGHT,
    )


def queries_chart(results: Results, view: View, secret: str) -> theme.Chart:
    rows = trend(results, "queries", view, secret).drop(columns="eta")
    place, equal = agreement(rows, "lambda_conv")
    free = alt.Chart(rows.head(1)[["kappa"]]).encode(y=place["y"] | {"field": "kappa"})
    dots = alt.Chart(rows).mark_circle(size=55, opacity=0.7, color=theme.ALIGNMENT)
    return alt.layer(
        equal,
        free.mark_rule(color=theme.FLOOR, strokeWidth=2),
        free.mark_text(text="κ", x=10, dy=-9, fontSize=14, fontWeight=600),
        dots.encode(**place, tooltip=tooltips(rows, repeat="Draw", kappa="κ")),
        height=theme.HEIGHT,
    )


def forget_chart(results: Results, view: View) -> theme.Chart:
    rows = forget_trend(results, view).rename(columns=_LEVELS)
    rows = rows.melt(["forget_size", "forget_share", "repeat"], list(_LEVELS.values()), "level", "gamma")
    x = log_axis("forget_share", "Share forgotten |D_u| / |D|", rows["forget_share"])
    x["axis"] = {
        "values": sorted(rows["forget_share"].unique().tolist()),
        "format": ".2~p",
        "labelOverlap": True,
    }
    y = log_axis("gamma", "Alignment γ_Q over z*", rows["gamma"])
    colours = dict(zip(_LEVELS.values(), (theme.SKY, theme.ALIGNMENT, theme.ADVANTAGE), strict=True))
    base = alt.Chart(rows).encode(x=x, color=key("level", colours))
    layers: list[Any] = [
        base.mark_line().encode(y=y | {"aggregate": "mean"}),
        base.mark_circle(size=40, opacity=0.6).encode(y=y, tooltip=tooltips(rows, repeat="Draw")),
    ]
    return alt.layer(*layers, height=theme.HEIGHT)
