"""One visual language: a colour for each thing, and the look of axes and legends.

The colours start from Okabe and Ito's. They are moved so that each shows on white and on near-black, and any
two stay apart under each kind of colour blindness. So a chart is built once and serves both themes.
"""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import altair as alt

Chart: TypeAlias = (
    alt.Chart | alt.LayerChart | alt.FacetChart | alt.HConcatChart | alt.VConcatChart | alt.ConcatChart
)

BLUE, VERMILION, GREEN, PURPLE = "#2265B1", "#CB5C00", "#019C67", "#FF86C4"
AMBER, SKY, INDIGO, OLIVE, GREY = "#DAA700", "#55B5FC", "#7C4BE7", "#785B2C", "#868E99"

ADVANTAGE = VERMILION
"""Leakage, held out or exact; members; the samples that are singled out."""
ERROR = BLUE
"""The compliance side: the audit's error and c; non-members."""
ESTIMATE = PURPLE
"""The paper's in-sample estimate, β_ref."""
BOUND = GREEN
"""Theorem 3.1's lower bound, and certificates."""
ALIGNMENT = INDIGO
"""γ_Q."""
EXPOSURE = SKY
"""What querying the sample itself gives."""
FLOOR = GREY
"""What noise alone gives: decoys, chance, base rates. As a line it has `FLOOR_DASH`."""
FLOOR_DASH = [5, 4]
BAND_OPACITY = 0.18
"""Of an interval, drawn in the colour of its line."""

SERIES = (BLUE, VERMILION, GREEN, PURPLE, AMBER, INDIGO, SKY, OLIVE)
SHAPES = (
    "circle",
    "square",
    "triangle-up",
    "diamond",
    "cross",
    "triangle-down",
    "triangle-right",
    "triangle-left",
)
_ORDERED = (SKY, BLUE, INDIGO, PURPLE, VERMILION, AMBER)
_NAMED = {
    "method": ("ga", "salun", "finetune", "random_labels", "neggrad_plus", "bad_teacher", "scrub", "retrain"),
    "protocol": ("random", "forget", "target", "neighbours", "strongest", "fixed"),
}
HEIGHT = 340
EXPORT_WIDTH = 640


def colours(named: Mapping[str, str]) -> alt.Scale:
    """A colour scale from each legend entry to its colour."""
    return alt.Scale(domain=list(named), range=list(named.values()))


def series_colours(kind: str, values: Sequence[Any]) -> list[str]:
    """A method or protocol has one colour in every study; η, σ and T run from blue to amber as they grow."""
    if kind in ("eta", "sigma", "budget") and 1 < len(values) <= len(_ORDERED):
        return [
            _ORDERED[round(place * (len(_ORDERED) - 1) / (len(values) - 1))] for place in range(len(values))
        ]
    return [SERIES[place % len(SERIES)] for place in _places(kind, values)]


def series_scale(kind: str, values: Sequence[Any]) -> alt.Scale:
    return alt.Scale(domain=list(values), range=series_colours(kind, values))


def shape_scale(kind: str, values: Sequence[Any]) -> alt.Scale:
    """To go with `series_scale`, so that colour is never the only difference."""
    return alt.Scale(
        domain=list(values), range=[SHAPES[place % len(SHAPES)] for place in _places(kind, values)]
    )


def layout() -> dict[str, Any]:
    """Vega-Lite's `config`, without the colours that depend on the background."""
    return {
        "view": {"stroke": None, "continuousWidth": EXPORT_WIDTH, "continuousHeight": HEIGHT},
        "axis": {
            "labelFontSize": 12,
            "titleFontSize": 13,
            "titleFontWeight": "normal",
            "titlePadding": 10,
            "labelPadding": 6,
            "labelLimit": 240,
            "tickCount": 6,
            "ticks": False,
            "domain": False,
        },
        "legend": {
            "orient": "top",
            "labelFontSize": 12,
            "titleFontSize": 12,
            "titleFontWeight": "normal",
            "titleOrient": "left",
            "labelLimit": 320,
            "columnPadding": 14,
            "symbolOpacity": 1,
            "padding": 0,
            "offset": 10,
        },
        "header": {"labelFontSize": 13, "titleFontSize": 13},
        "title": {"anchor": "start", "fontSize": 14, "fontWeight": 600},
        "line": {"strokeWidth": 2.2},
        "text": {"color": GREY, "fontSize": 12},
        "range": {"category": list(SERIES)},
    }


def config(dark: bool = False) -> dict[str, Any]:
    """The whole `config`, for a chart outside the dashboard."""
    ink, grid, paper = ("#E6EAF0", "#2A333F", "#11161D") if dark else ("#1C2430", "#E6E9EE", "#FFFFFF")
    whole: dict[str, Any] = layout() | {"background": paper, "font": "sans-serif"}
    words = {"labelColor": ink, "titleColor": ink}
    for part, extra in {
        "axis": words | {"gridColor": grid},
        "legend": words,
        "header": words,
        "title": {"color": ink},
    }.items():
        whole[part] = whole[part] | extra
    return whole


def _places(kind: str, values: Sequence[Any]) -> list[int]:
    named = _NAMED.get(kind, ())
    taken = {named.index(value) for value in values if value in named}
    free = (place for place in range(len(values) + len(named)) if place not in taken)
    return [named.index(value) if value in named else next(free) for value in values]
