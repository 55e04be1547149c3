"""How a metric is spread over the secrets, against the decoys and against other models."""

from typing import Any

import altair as alt
import pandas as pd

from ..reading.samples import Band
from ..reading.selection import Selection, halves, histogram
from ..reading.view import View
from ..store.reader import Results
from ..wording.terms import term
from . import theme
from .parts import NOISE, diagonal, either, field, floor_line, key, quantity, tooltips


def histogram_chart(results: Results, view: View, selection: Selection | None = None) -> theme.Chart:
    selection = selection or Selection()
    return metric_histogram(histogram(results, view, selection), selection.metric(results))


def halves_chart(results: Results, view: View, metric: str, band: Band) -> theme.Chart:
    return halves_scatter(halves(results, view, metric, band), metric)


def metric_histogram(bins: pd.DataFrame, metric: str) -> theme.Chart:
    """`bins` as `histogram` gives them. Counts are on a square-root scale, or the tail would not show."""
    colour, filtered = _colour(metric), not bins["selected"].equals(bins["secrets"])
    named = {"Selected": colour, "The rest": _pale(colour)} if filtered else {"Secrets": _pale(colour, 0.75)}
    legend = key("series", named | ({NOISE: theme.FLOOR} if "decoys" in bins else {}))
    x = quantity("low", term(metric).title, zero=False, nice=False) | {"bin": "binned"}
    x |= {"axis": {"tickCount": 6, "format": ".3~r", "grid": False}}
    y = quantity("secrets", "Count (square-root scale)", type="sqrt") | {
        "stack": None,
        "axis": {"values": _counts(bins["secrets"].max()), "format": ",d"},
    }
    base = alt.Chart(bins)
    bars = base.mark_bar(binSpacing=1).encode(
        x=x,
        x2=alt.X2(field="high"),
        color=legend,
        tooltip=tooltips(bins, low="From", high="To", decoys="Expected of decoys"),
    )
    layers: list[Any] = [
        bars.transform_calculate(series=repr(name)).encode(y=y | {"field": column})
        for name, column in zip(reversed(named), ("secrets", "selected"), strict=False)
    ]
    if "decoys" in bins:
        middles = base.transform_calculate(middle="(datum.low + datum.high) / 2")
        layers.append(floor_line(middles).encode(x=field("middle"), y=y | {"field": "decoys"}))
    return alt.layer(*layers, height=theme.HEIGHT)


def halves_scatter(rows: pd.DataFrame, metric: str) -> theme.Chart:
    """`rows` as `halves` gives them. A list that replicates lies along the diagonal."""
    title, colour = term(metric).title, _colour(metric)
    low, high = (
        float(limit(rows[["first", "second"]].to_numpy().ravel(), default=0)) for limit in (min, max)
    )
    points = (
        alt.Chart(rows)
        .transform_calculate(series="datum.chosen ? 'Chosen on the first half' : 'The rest'")
        .mark_circle(opacity=0.9)
        .encode(
            x=quantity("first", f"{title}, first half", zero=False),
            y=quantity("second", f"{title}, second half", zero=False),
            color=key("series", {"Chosen on the first half": colour, "The rest": _pale(colour)}),
            size=either("datum.chosen", 40, 14),
            tooltip=tooltips(rows, ["sample", "first", "second"], first="First half", second="Second half"),
        )
    )
    return alt.layer(points, diagonal(low, high, "first", "second"), height=theme.HEIGHT)


def _counts(most: int) -> list[int]:
    """Ticks that are well apart on a square-root scale."""
    ticks = [step * 10**power for power in range(8) for step in (1, 3)]
    return [0, *(tick for tick in ticks if most / 150 <= tick <= most)]


def _colour(metric: str) -> str:
    if metric.startswith(("gamma", "lambda")):
        return theme.ALIGNMENT
    if metric.startswith("bound"):
        return theme.BOUND
    if metric == "exposure":
        return theme.EXPOSURE
    return theme.ESTIMATE if metric.endswith("in_sample") else theme.ADVANTAGE


def _pale(colour: str, opacity: float = 0.35) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"
