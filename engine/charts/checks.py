"""One model's checks, in order."""

from typing import Any

import altair as alt
import pandas as pd

from .parts import field, key, quantity, tooltips
from .theme import BAND_OPACITY, BLUE, FLOOR, FLOOR_DASH, GREEN, HEIGHT, VERMILION, Chart

_POOLED = "pooled so far"
_COLOURS = {"forgotten": GREEN, "remembered": VERMILION, "inconclusive": FLOOR, _POOLED: BLUE}
_RANGE = (-0.5, 1.5)


def history_chart(checks: pd.DataFrame, tolerance: float) -> Chart:
    """Of `list_checks`. A check with no estimate is a cross on the top edge."""
    rows = checks.drop(columns="file").assign(series=_POOLED)
    rows["check"] = [f"{place}. {made[:10]}" for place, made in enumerate(rows["made"], 1)]
    shown = ["made", "about", "verdict", "method", "reason", "people", "remaining"]
    x: Any = field("check", "ordinal") | {
        "title": None,
        "sort": list(rows["check"]),
        "axis": {"labelAngle": -40},
    }
    colour = key("verdict", _COLOURS, shapes=["circle"] * len(_COLOURS))

    def y(column: str) -> Any:
        share = quantity(column, "Share of the trace that remains", domain=_RANGE, clamp=True)
        return share | {"axis": {"format": "%"}}

    pooled = alt.Chart(rows[rows["pooled_requests"] > 1]).encode(x=x, color=colour | {"field": "series"})
    each = alt.Chart(rows.dropna(subset="remaining")).encode(x=x, color=colour, tooltip=tooltips(rows, shown))
    others = alt.Chart(rows[rows["remaining"].isna()].assign(top=_RANGE[1]))
    limit = alt.Chart(pd.DataFrame({"tolerance": [tolerance]}))
    return alt.layer(
        limit.mark_rule(color=FLOOR, strokeDash=FLOOR_DASH).encode(y=y("tolerance")),
        pooled.mark_area(opacity=BAND_OPACITY).encode(y=y("pooled_low"), y2="pooled_high"),
        pooled.mark_line(point=True).encode(y=y("pooled")),
        each.mark_rule(strokeWidth=2).encode(y=y("remaining_low"), y2="remaining_high"),
        each.mark_circle(size=110, opacity=1).encode(y=y("remaining")),
        others.mark_point(shape="cross", filled=True, size=130, opacity=1).encode(
            x=x, y=y("top"), color=colour, tooltip=tooltips(rows, shown[:-1])
        ),
    ).properties(height=HEIGHT)
