"""γ_Q over targets, query sets, forget sets and η, each beside the decoys'."""

from typing import Any

import altair as alt
import pandas as pd

from ..reading.alignment import alignment
from ..reading.selection import quantiles
from ..reading.view import View
from ..store.reader import Results
from ..wording.terms import term
from . import theme
from .parts import NOISE, floor_line, key, quantity, tooltips

_SECRETS = "Secrets"
_VARIED = {"queries": "rank", "forget": "forget_size", "eta": "eta"}


def alignment_chart(results: Results, over: str, view: View, tail: str = "") -> theme.Chart:
    """`tail` is "" for the mean over secrets, or "_p50", "_p90" or "_p99"."""
    if over == "target":
        return percentile_curves(quantiles(results, view, "gamma"))
    stored = alignment(results, over, view)
    rows = stored[[name for name in ("eta", "forget_size", "repeat", "models") if name in stored]]
    rows = rows.assign(secrets=stored[f"gamma{tail}"])
    if results.kind.estimated:
        rows = rows.assign(decoys=stored[f"gamma_floor{tail}"])
    if over == "queries":
        rows = rows.assign(rank=rows["secrets"].rank(method="first"))
    return varied_curves(rows, _VARIED[over])


def percentile_curves(rows: pd.DataFrame) -> theme.Chart:
    """`rows` as `quantiles` gives them. The maximum is left out: it depends on how many there are."""
    base = alt.Chart(rows[rows["percentile"] < 100]).encode(x=quantity("percentile", "Percentile over z*"))
    y, colour = quantity("secrets", term("gamma").title), _legend(rows)
    own = base.transform_calculate(series=repr(_SECRETS)).encode(y=y, color=colour)
    layers: list[Any] = [own.mark_line(), own.mark_circle(size=90, opacity=0).encode(tooltip=tooltips(rows))]
    if "decoys" in rows:
        layers.append(floor_line(base).encode(y=y | {"field": "decoys"}))
    return alt.layer(*layers, height=theme.HEIGHT)


def varied_curves(rows: pd.DataFrame, varied: str) -> theme.Chart:
    """`secrets` and `decoys` against the column `varied`: a point a row, and a line through their means."""
    title = "Query sets Q, from the least aligned to the most" if varied == "rank" else None
    base = alt.Chart(rows).encode(x=quantity(varied, title, zero=False, nice=False, padding=20))
    y, colour = quantity("secrets", term("gamma").title), _legend(rows)
    own, shown = base.transform_calculate(series=repr(_SECRETS)), tooltips(rows, repeat="Draw")
    layers: list[Any] = [
        own.mark_line().encode(y=y | {"aggregate": "mean"}, color=colour),
        own.mark_circle(size=70, opacity=0.9).encode(y=y, color=colour, tooltip=shown),
    ]
    if "decoys" in rows:
        y = y | {"field": "decoys"}
        layers.append(floor_line(base).encode(y=y | {"aggregate": "mean"}))
        layers.append(base.mark_point(size=45, color=theme.FLOOR).encode(y=y, tooltip=shown))
    return alt.layer(*layers, height=theme.HEIGHT + 40)


def _legend(rows: pd.DataFrame) -> Any:
    return key("series", {_SECRETS: theme.ALIGNMENT} | ({NOISE: theme.FLOOR} if "decoys" in rows else {}))
