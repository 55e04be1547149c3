"""Fig. 2b–d: one target's trade-off over σ for each budget, and its collapse on √T/σ."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from ..reading.convex_target import smooth_curves, target_row, trial_points
from ..reading.view import View
from ..store.reader import Results
from . import theme
from .convex_targets import log_axis
from .parts import field, quantity, tooltips

_HEIGHT = 360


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
