"""The Alignment page of a convex study: the four panels of Fig. 3."""

from dataclasses import replace

import streamlit as st

from engine.charts import convex_alignment as charts
from engine.charts.certificates import first_order_chart
from engine.reading.convex import recomputable
from engine.reading.geometry import forget_trend, targets, trend
from engine.reading.view import View, choices, completed
from engine.store.reader import Results
from engine.wording import convex as findings
from engine.wording.chart_guides import OF_THE_PAPER
from engine.wording.headlines import alignment_headline
from engine.wording.terms import term

from ..widgets.address import choice, parsed, row
from ..widgets.exhibits import chart, table
from ..widgets.memory import once
from ..widgets.text import caption, explain, headline, inform, section, sentences
from ..widgets.views import view_controls
from .target import choose_target, picking_chart

_DIVERGES = "It diverges towards η = 1 because c vanishes; the advantage does not depend on η."


def show(study: Results) -> None:
    opening, whole = st.container(), recomputable(study)
    with row():
        view = completed(study, view_controls(study, "method", "protocol", *(["budget"] if whole else [])))
        etas = sorted({*choices(study)["eta"], *([0.0, parsed("eta", float, 0.0)] if whole else [])})
        view = replace(view, eta=choice("eta", term("eta").title, etas, view.eta, help=term("eta").meaning))
        secret = choose_target(study)
    rows = targets(study, view)
    headline(once(alignment_headline, study, "target", view), opening)
    if rows["gamma"].isna().all():
        sentences(study.record.warnings)
        return
    left, right = st.columns(2, gap="medium")
    with left:
        chart("alignment-over-targets", charts.targets_chart, study, view)
    with right:
        picking_chart("first-order", first_order_chart, study, view, secret)
    sentences([findings.first_order(rows, "lambda_conv")])
    caption(OF_THE_PAPER["alignment-target"])
    explain(
        {
            "The flat tail": (
                "is samples with almost no gradient. Leaving one out still lowers n, which shifts the "
                "regulariser's weight; λ_conv omits that."
            ),
            "λ_conv": (
                "predicts it from gradients and the Hessian, with no refit (Eq. 46). **κ** does so without "
                "knowing the queries (Eq. 41). Click a sample to follow it below as z\\*."
            ),
        }
    )
    if whole:
        _one_target(study, view, secret)
    else:
        inform("One sample's γ_Q over η and Q needs the data unchanged, or `store.previews = true`.")
    section("Over forget sets D_u")
    if (others := forget_trend(study, view)).empty:
        sentences([findings.no_forget_sets(study)])
    else:
        chart("alignment-over-forget", charts.forget_chart, study, view)
        sentences([once(alignment_headline, study, "forget", view, "_p50")])
        explain({"Dots": "are percentiles over z\\* for a freshly drawn forget set; lines are their means."})
    with st.expander("The numbers"):
        table("alignment-target", rows, ["sample", "label", "gamma", "lambda_conv", "kappa", "r_perp"])
        if len(others):
            table("alignment-forget", others)


def _one_target(study: Results, view: View, secret: str) -> None:
    panels = (
        ("eta", "Over the work done, η", charts.eta_chart, _DIVERGES),
        ("queries", "Over query sets Q", charts.queries_chart, None),
    )
    for column, (varies, title, build, remark) in zip(st.columns(2, gap="medium"), panels, strict=True):
        with column:
            section(title)
            if len(rows := trend(study, varies, view, secret)):
                chart(f"alignment-over-{varies}", build, study, view, secret)
            sentences([findings.of_target(rows, secret), len(rows) and remark])
