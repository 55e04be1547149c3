"""Every target of an exact study as a point that can be clicked: γ_Q against its proxy, and certificates."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from ..reading.geometry import targets
from ..reading.view import View
from ..store.reader import Results
from ..wording.terms import term
from . import theme
from .parts import diagonal, key, quantity, tooltips

PICK = "pick"
"""The selection that a click sets; its one field is `sample`."""
_DECADES = 6


def pickable(chart: alt.Chart, rows: pd.DataFrame) -> alt.Chart:
    click = alt.selection_point(name=PICK, fields=["sample"], toggle=False)
    return chart.encode(tooltip=tooltips(rows)).add_params(click)


def ring(rows: pd.DataFrame, secret: str, place: dict[str, Any]) -> tuple[alt.Chart, ...]:
    """Marks z* among `rows`."""
    own = alt.Chart(rows[rows["sample"] == secret]).encode(**place)
    return (
        # With no fill, the points inside the ring can still be clicked.
        own.mark_point(size=330, strokeWidth=3, fill=None, color=theme.ADVANTAGE, opacity=1),
        own.mark_text(text="z*", dx=21, dy=-15, fontSize=17, fontWeight=700, color=theme.ADVANTAGE),
    )


def log_axis(column: str, title: str, values: Any) -> Any:
    """A logarithmic channel over the values' top decades; zeros and the rest sit on its lower edge."""
    positive = np.asarray(values, float).ravel()
    positive = positive[positive > 0]
    high = positive.max() if len(positive) else 1.0
    low = max(positive.min(initial=high), high / 10**_DECADES)
    decades = 10.0 ** np.arange(np.ceil(np.log10(low / 1.3)), np.log10(high * 1.3))
    ticks = {"values": decades.tolist()} if len(decades) > 1 else {}
    scale = {"type": "log", "domain": [low / 1.3, high * 1.3], "clamp": True, "nice": False}
    return quantity(column, title, **scale) | {"axis": {"format": "~g", "labelOverlap": True} | ticks}


def agreement(rows: pd.DataFrame, proxy: str) -> tuple[dict[str, Any], alt.Chart]:
    """The axes of γ_Q against its first-order value, and the line on which they are equal."""
    values = rows[[name for name in ("gamma", proxy, "kappa") if name in rows]]
    place = {
        "x": log_axis(proxy, f"First-order {term(proxy).title}", values),
        "y": log_axis("gamma", "Exact γ_Q", values),
    }
    low, high = place["x"]["scale"]["domain"]
    return place, diagonal(low, high, proxy, "gamma").encode(**place)


def first_order_chart(results: Results, view: View, secret: str) -> theme.Chart:
    proxy = results.kind.first_order
    rows = targets(results, view)[["sample", "gamma", proxy, "advantage"]].dropna()
    place, equal = agreement(rows, proxy)
    dots = alt.Chart(rows).mark_circle(size=45, opacity=0.6, color=theme.ALIGNMENT, cursor="pointer")
    return alt.layer(
        equal, pickable(dots, rows).encode(**place), *ring(rows, secret, place), height=theme.HEIGHT
    )


def bounds_chart(results: Results, view: View, secret: str) -> theme.Chart:
    """Each target's lower bounds against its exact advantage. No point may lie above the diagonal."""
    names = {
        "bound": "Theorem 3.1",
        "certified_bound_tight": "Tightest certificate",
        "certified_bound": "From L_Q",
    }
    rows = targets(results, view).melt(["sample", "advantage"], list(names), "kind", "lower").dropna()
    rows = rows[(rows["lower"] > 0) | (rows["kind"] == "bound")].replace({"kind": names})
    top = float(np.max(rows["advantage"].to_numpy(), initial=1e-9))
    place = {"x": quantity("advantage", "Exact advantage β (Eq. 12)"), "y": quantity("lower", "Lower bound")}
    colours = dict(zip(names.values(), (theme.BOUND, theme.AMBER, theme.PURPLE), strict=True))
    dots = pickable(alt.Chart(rows).mark_circle(size=45, opacity=0.7, cursor="pointer"), rows)
    return alt.layer(
        diagonal(0, top, "advantage", "lower").encode(**place),
        dots.encode(**place, color=key("kind", colours)),
        *ring(rows[rows["kind"] == names["bound"]], secret, place),
        height=theme.HEIGHT,
    )
