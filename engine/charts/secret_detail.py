"""One secret: how members and non-members answer, how well that tells them apart, and which queries do."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ..arrays import Floats
from ..levels import LEVEL
from ..reading.people import own_responses
from ..reading.secret_detail import secret_detail
from ..reading.view import View
from ..store.reader import Results
from . import theme
from .parts import diagonal, either, field, key, quantity, tooltips

_GROUPS = {"Trained with it": theme.ADVANTAGE, "Trained without it": theme.ERROR}
_TITLES = {
    "score": "The auditor's held-out score",
    "response": "The response to the sample itself",
}
_ASKED = {"audit": "The audit", "sample itself": "Asking it directly"}
_MOST_BINS = 30


def responses_chart(results: Results, view: View, secret: str, column: str = "score") -> theme.Chart:
    """`column` is "score" or "response"."""
    found = secret_detail(results, secret, view)
    return member_histograms(found.scores if column == "score" else found.models, column)


def roc_chart(results: Results, view: View, secret: str) -> theme.Chart:
    return roc_curves(secret_detail(results, secret, view).roc)


def effects_chart(results: Results, view: View, secret: str) -> theme.Chart:
    found = secret_detail(results, secret, view)
    member = found.models["member"]
    # The |p| at which the corrected t-test of `query_effects` reaches the level.
    critical = -stdtrit(len(member) - 2, LEVEL / 2 / len(found.queries))
    return effects_scatter(found.queries, critical * np.sqrt(1 / member.sum() + 1 / (~member).sum()))


def member_histograms(models: pd.DataFrame, column: str) -> theme.Chart:
    known = models[np.isfinite(models[column])]
    edges = np.histogram_bin_edges(known[column], int(np.clip(np.sqrt(len(known)), 8, _MOST_BINS)))
    bins = pd.concat(
        pd.DataFrame({"group": group, "low": edges[:-1], "high": edges[1:]}).assign(
            share=_shares(known.loc[known["member"] == inside, column], edges)
        )
        for group, inside in zip(_GROUPS, (True, False), strict=True)
    )
    x = quantity("low", _TITLES[column], zero=False, nice=False) | {"bin": "binned"}
    return (
        alt.Chart(bins)
        .mark_bar(opacity=0.6, binSpacing=1)
        .encode(
            x=x | {"axis": {"tickCount": 6, "format": ".3~r", "grid": False}},
            x2=alt.X2(field="high"),
            y=quantity("share", "Share of the group") | {"stack": None, "axis": {"format": "%"}},
            color=key("group", _GROUPS),
            tooltip=tooltips(bins, low="From", high="To"),
        )
        .properties(height=theme.HEIGHT)
    )


def _shares(values: pd.Series, edges: Floats) -> Floats:
    return np.histogram(values, edges)[0] / max(len(values), 1)


def roc_curves(roc: pd.DataFrame) -> theme.Chart:
    """On log axes, which end at the smallest rate that the non-members can resolve."""
    least = float(roc.loc[roc["fpr"] > 0, "fpr"].min())
    rows = roc[(roc["fpr"] > 0) & (roc["tpr"] > 0)].assign(queries=roc["queries"].map(_ASKED))
    named = dict(zip(rows["queries"].unique(), (theme.ADVANTAGE, theme.EXPOSURE), strict=False))
    scale = {"type": "log", "domain": [least, 1], "nice": False, "padding": 6}
    axis = {
        "axis": {
            "values": [rate for rate in (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1) if rate >= least],
            "format": "~g",
        }
    }
    base = alt.Chart(rows).encode(
        x=quantity("fpr", "False-positive rate", **scale) | axis,
        y=quantity("tpr", "True-positive rate", **scale) | axis,
        color=key("queries", named | {"Chance": theme.FLOOR}),
    )
    shown = tooltips(rows, fpr="False-positive rate", tpr="True-positive rate")
    return alt.layer(
        base.mark_line(interpolate="step-after", clip=True),
        base.mark_circle(size=80, opacity=0, clip=True).encode(tooltip=shown),
        diagonal(least, 1, "fpr", "tpr"),
    ).properties(height=theme.HEIGHT)


def effects_scatter(queries: pd.DataFrame, noise: float) -> theme.Chart:
    """p against c, a point a query. Without unlearning there is no c, and queries go by rank."""
    rows = queries.assign(verdict=np.where(queries["p_value"] < LEVEL, "Gives it away", "Within noise"))
    x = quantity("c", "c: shift from the skipped unlearning", padding=8)
    if rows["c"].isna().all():
        rows, x = rows.assign(rank=np.arange(len(rows)) + 1), quantity("rank", "Queries, strongest first")
    limits = alt.Chart(alt.InlineData(values=[{"p": -noise}, {"p": noise}]))
    layers: list[Any] = [
        alt.Chart(rows)
        .mark_circle(opacity=0.7)
        .encode(
            x=x,
            y=quantity("p", "p: shift from this secret", padding=8),
            color=key(
                "verdict",
                {"Gives it away": theme.ADVANTAGE, "Within noise": theme.FLOOR},
                shapes=["circle"] * 2,
            ),
            size=either(f"datum.p_value < {LEVEL}", 60, 20),
            tooltip=tooltips(
                rows, ["sample", "role", "p", "c", "p_value"], p="p", c="c", p_value="Corrected p-value"
            ),
        ),
        limits.mark_rule(color=theme.FLOOR, strokeDash=theme.FLOOR_DASH).encode(y=field("p")),
    ]
    return alt.layer(*layers, height=theme.HEIGHT)


def forgetting_chart(results: Results, view: View, sample: str) -> theme.Chart:
    """The responses to one forgotten sample at each stage: the median surrogate, and the middle 90%."""
    levels = own_responses(results, sample, view).quantile([0.05, 0.5, 0.95]).T
    rows = levels.set_axis(["p5", "median", "p95"], axis=1).rename_axis("stage").reset_index()
    x = quantity("p5", results.record.task.response_title, zero=False)
    base = alt.Chart(rows).encode(
        y=field("stage", "nominal") | {"sort": None, "title": None}, tooltip=tooltips(rows)
    )
    return alt.layer(
        base.mark_rule(color=theme.ERROR, strokeWidth=3).encode(x=x, x2=field("p95")),
        base.mark_circle(color=theme.ERROR, size=130, opacity=1).encode(x=x | {"field": "median"}),
        height=220,
    )
