"""One target of an exact study: p against c, the bounds on its advantage, and its trade-off (Fig. 2b–d)."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from ..reading.geometry import query_shifts, smooth_curves, target_row, trial_points
from ..reading.view import View
from ..store.reader import Results
from ..wording.terms import figure
from . import theme
from .certificates import log_axis
from .parts import Channel, field, key, quantity, tooltips

_RUNGS = {
    "advantage": "Exact (Eq. 12)",
    "bound": "Forced (Eq. 13)",
    "bound_linear": "Forced, linear (Eq. 14)",
    "certified_bound_tight": "Tightest (Eq. 23)",
    "certified_bound_linear_tight": "Tightest, linear (Eq. 24)",
    "certified_bound": "From L_Q (Eq. 23)",
    "certified_bound_linear": "From L_Q, linear (Eq. 24)",
}
_HEIGHT = 360


def decomposition_chart(results: Results, view: View, secret: str) -> theme.Chart:
    """Eq. 10 in the plane of p and c, in units of σ, with p turned to lean towards c."""
    row, sigma = target_row(results, view, secret), view.sigma or 1
    along, across, reach = (
        np.nan_to_num([row["gamma"] * row["c_norm"], row["p_perp_norm"], row["c_norm"]]) / sigma
    )
    colours = {"c": theme.ERROR, "p": theme.ADVANTAGE, "γ_Q·c": theme.BOUND, "p⊥": theme.FLOOR}
    rows = pd.DataFrame(
        {
            "vector": list(colours),
            "from_along": [0, 0, 0, along],
            "from_across": 0.0,
            "along": [reach, along, along, along],
            "across": [0, across, 0, across],
            "length": [reach, row["p_norm"] / sigma, along, across],
        }
    )
    side = 1.08 * max(reach, along, across) or 1.0
    scale = {"domain": [-0.03 * side, side], "nice": False}
    base = alt.Chart(rows).encode(
        x=quantity("along", "Along c, in units of σ", **scale),
        y=quantity("across", "Across c", **scale),
        color=key("vector", colours),
        tooltip=tooltips(rows, ["vector", "length"], length="Length / σ"),
    )
    lines = base.mark_rule(strokeWidth=3.5, strokeCap="round").encode(
        x2=field("from_along"), y2=field("from_across")
    )
    tips = base.transform_filter("datum.vector != 'p⊥'").mark_circle(size=110, opacity=1)
    return alt.layer(lines, tips, height=250)


def shifts_chart(results: Results, view: View, secret: str) -> theme.Chart:
    """Each query's entry of p against its entry of c. The line's slope is ±γ_Q."""
    rows = query_shifts(results, view, secret).dropna(axis=1)
    base = alt.Chart(rows).encode(
        x=quantity("c", "c: honest − dishonest answer") | {"axis": {"format": "~g", "tickCount": 4}}
    )
    y = quantity("p", "p: with − without z*") | {"axis": {"format": "~g"}}
    dots = base.mark_circle(size=40, opacity=0.6, color=theme.ADVANTAGE).encode(
        y=y, tooltip=tooltips(rows, c="c", p="p")
    )
    line = [base.mark_line(color=theme.BOUND).encode(y=y | {"field": "along"})] if "along" in rows else []
    return alt.layer(*line, dots, height=250)


def ladder_chart(results: Results, view: View, secret: str) -> theme.Chart:
    row = target_row(results, view, secret)
    rows = pd.DataFrame({"quantity": _RUNGS.values(), "value": row[list(_RUNGS)].to_numpy(float)})
    rows["shown"] = [
        "undefined" if np.isnan(value) else "vacuous" if value == 0 and "certified" in name else figure(value)
        for name, value in zip(_RUNGS, rows["value"], strict=True)
    ]
    rows["value"] = rows["value"].fillna(0)
    base = alt.Chart(rows).encode(
        x=quantity("value", "Advantage β", domain=[0, 1.25 * (row["advantage"] or 1)], nice=False)
        | {"axis": {"tickCount": 3}},
        y=field("quantity", "nominal") | {"sort": None, "title": None},
    )
    colour: Any = Channel(
        condition={"test": "indexof(datum.quantity, 'Exact') == 0", "value": theme.ADVANTAGE},
        value=theme.BOUND,
    )
    bars = base.mark_bar(size=15).encode(
        color=colour, tooltip=tooltips(rows, ["quantity", "shown"], shown="Value")
    )
    return alt.layer(
        bars, base.mark_text(align="left", dx=5).encode(text=field("shown", "nominal")), height=250
    )


def pareto_chart(results: Results, view: View, secret: str, rule: str = "trial") -> theme.Chart:
    """`rule` is `trial` for Monte Carlo with the exact means, or `fitted` for means from other draws."""
    curves, played, colour = _rows(results, view, secret, rule)
    place = {
        "x": quantity("error", "Audit error α + α′", domain=[0, 1], nice=False, padding=12),
        "y": quantity("advantage", domain=[0, 1], nice=False, padding=12),
    }
    lines = alt.Chart(curves).encode(**place, color=colour, order=field("sigma"))
    layers: list[Any] = [lines.mark_line(strokeWidth=1.8)]
    if curves["bound"].notna().any():
        forced = lines.transform_filter(f"datum.budget == {view.budget}").encode(
            y=place["y"] | {"field": "bound"}
        )
        layers.append(forced.mark_line(strokeDash=[2, 3]).encode(color=alt.ColorValue(theme.BOUND)))
    if len(played):
        layers.append(
            alt.Chart(played)
            .mark_circle(size=42, opacity=0.85)
            .encode(**place, color=colour, tooltip=tooltips(played))
        )
    now = pd.DataFrame([target_row(results, view, secret)[["error", "advantage"]]], dtype=float)
    layers.append(
        alt.Chart(now).mark_point(size=330, strokeWidth=2.5, color=theme.ADVANTAGE, opacity=1).encode(**place)
    )
    return alt.layer(*layers, height=_HEIGHT)


def collapse_chart(results: Results, view: View, secret: str, rule: str = "trial") -> theme.Chart:
    curves, played, colour = _rows(results, view, secret, rule)
    curves, played = (
        rows.assign(resolution=np.sqrt(rows["budget"]) / rows["sigma"]).melt(
            ["budget", "sigma", "resolution"], ["advantage", "error"], "rate"
        )
        for rows in (curves, played)
    )
    place = {
        "x": log_axis("resolution", "√T / σ", curves["resolution"]),
        "y": quantity("value", "Advantage (solid), error (dashed)", domain=[0, 1], nice=False, padding=12),
        "color": colour,
    }
    dashes = field("rate", "nominal") | {
        "scale": {"range": [[1, 0], theme.FLOOR_DASH]},
        "legend": None,
    }
    layers = [alt.Chart(curves).mark_line(strokeWidth=1.8).encode(**place, strokeDash=dashes)]
    if len(played):
        shown = tooltips(played, resolution="√T / σ")
        layers.append(alt.Chart(played).mark_circle(size=28, opacity=0.85).encode(**place, tooltip=shown))
    return alt.layer(*layers, height=_HEIGHT)


def _rows(results: Results, view: View, secret: str, rule: str) -> tuple[pd.DataFrame, pd.DataFrame, Any]:
    """The closed forms, the Monte Carlo points if the study has any, and their colour channel."""
    points = trial_points(results, view.without("sigma"), secret)
    names = {"budget": "budget", "sigma": "sigma", f"{rule}_error": "error", f"{rule}_advantage": "advantage"}
    played = points.reindex(columns=list(names)).rename(columns=names).dropna()
    scale = theme.series_scale("budget", sorted(points["budget"].unique().tolist()))
    legend = {"title": "T", "symbolType": "circle", "symbolStrokeWidth": 0}
    return (
        smooth_curves(points),
        played,
        field("budget", "nominal") | {"scale": scale, "legend": legend},
    )
