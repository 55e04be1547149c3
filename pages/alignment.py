"""γ_Q over targets, query sets, forget sets and η."""

import streamlit as st

from engine.charts.alignment import alignment_chart
from engine.charts.samples import histogram_chart
from engine.reading.alignment import OVER, alignment, alignment_view
from engine.reading.selection import Selection, quantiles
from engine.reading.view import AXES, View
from engine.store.reader import Results
from engine.wording.chart_guides import OF_THE_PAPER
from engine.wording.headlines import alignment_headline
from engine.wording.terms import DECOYS

from .sections import convex_alignment
from .widgets.address import choice, row
from .widgets.exhibits import chart, table
from .widgets.links import link
from .widgets.memory import once
from .widgets.text import caption, does_not_apply, explain, headline
from .widgets.views import view_controls

_OVER = {"target": "Targets z*", "queries": "Query sets Q", "forget": "Forget sets D_u", "eta": "Work done η"}
_ONE = {"queries": "set of queries", "forget": "forget set", "eta": "η"}
_LEVELS = {"mean": "Mean", "p50": "Median", "p90": "p90", "p99": "p99"}


def show(study: Results) -> None:
    if study.kind.closed_form:
        convex_alignment.show(study)
        return
    opening, audit, look = st.container(), row(), row()
    with look:
        over = choice("over", "What varies", OVER, shown=_OVER.__getitem__, form="buttons")
        level = (
            "mean"
            if over == "target"
            else choice("summary", "Over the secrets", list(_LEVELS), shown=_LEVELS.__getitem__)
        )
    _require_variation(study, over)
    with audit:
        axes = [axis for axis in AXES if axis not in (over, "sigma")]
        stored = study.table("alignment", varies=over) if over == "forget" else None
        view = view_controls(study, *axes, defaults=alignment_view(study, over), among=stored)
    view, tail = alignment_view(study, over, view), "" if level == "mean" else f"_{level}"
    headline(once(alignment_headline, study, over, view, tail), opening)
    if over == "target":
        _targets(study, view)
    else:
        chart(f"alignment-over-{over}", alignment_chart, study, over, view, tail)
    if over == "forget":
        caption(
            f"Other forget sets were unlearned only with {view.without('budget', 'protocol')}, on a quarter "
            "of the models and at least 16. With fewer models, noise alone gives more."
        )
    caption(OF_THE_PAPER["alignment-target"])
    if study.kind.estimated:
        explain({"Decoys": f"{DECOYS} γ_Q is never negative, so noise alone lifts it to their line."})
    numbers = st.expander("The numbers", key="numbers", on_change="rerun")
    if numbers.open:
        with numbers:
            table(f"alignment-{over}", once(alignment, study, over, view))


def _require_variation(study: Results, over: str) -> None:
    if over != "target" and study.table("alignment", ["varies"], varies=over).empty:
        does_not_apply(
            f"“{study.name}” has only one {_ONE[over]}.",
            'unlearn-audit run quick --set "forget.sizes=[5, 12, 25]"',
        )


def _targets(study: Results, view: View) -> None:
    if once(quantiles, study, view, "gamma")["secrets"].isna().all():
        return
    left, right = st.columns(2, gap="medium")
    with left:
        chart("alignment-percentiles", alignment_chart, study, "target", view)
    with right:
        chart("alignment-histogram", histogram_chart, study, view, Selection("gamma"))
    link("samples", "List the most aligned 1%", by="gamma", percentile=99)
