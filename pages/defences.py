"""Defended and designed audits against the plain one, and a verdict on a model of one's own."""

import shlex

import streamlit as st

from engine.charts.defences import defence_curves, noise_and_repeats
from engine.defence import reading, sentences
from engine.reading.terms import DECOYS
from engine.reading.view import View
from engine.store.reader import Results

from .sections import designed, exposed_next, verdict
from .widgets import text
from .widgets.address import choice, number, row, switch
from .widgets.exhibits import chart, table
from .widgets.studies import opened, study_names
from .widgets.views import require_audit, view_controls

_METRICS = {"advantage": "Mean", "advantage_p99": "99th percentile"}
_NOBODY = "–"
_COLUMNS = {
    "label": st.column_config.TextColumn("Defence", pinned=True),
    "reached": st.column_config.CheckboxColumn("Reaches it"),
    "budget": "T",
    "error": "Error",
    "advantage": "Mean β",
    "advantage_p99": "p99",
    "decoy_p99": "Decoys' p99",
    "significant": "Significant",
    "exposure": None,
    "accuracy": "Accuracy",
    "bound": st.column_config.NumberColumn("DP bound", format="%.3f", alignment="left"),
}


def show(study: Results) -> None:
    require_audit(study)
    if study.record.kind == "convex":
        _convex(study)
        return
    if not set(study.record.facts.get("etas", ())) - {1} or "margins" not in study.columns:
        text.does_not_apply(
            f"“{study.name}” has no surrogates of a dishonest owner to audit.", "unlearn-audit run quick"
        )
    top = st.container()
    with row():
        view = reading.defence_view(study, view_controls(study, "method", "eta"))
        if not (reading.is_stored(study) or switch("compute", "Compare the defences now")):
            error = None
        else:
            metric = choice("leak", "Leakage", list(_METRICS), shown=_METRICS.__getitem__)
            others = [name for name in study_names() if name != study.name]
            other = choice("against", "Add a study", [_NOBODY, *others], form="list")
            against = () if other == _NOBODY else (opened(other),)
            with st.spinner("Auditing each defence…"):
                rows = reading.curves(study, view, against)
            error = number("error", "Audit error to compare at", 0.01, 1.0, reading.usual_error(rows), 0.01)
    if error is None:
        with top:
            text.headline(
                "This study has no stored comparison of defences. It can be computed here, or stored:"
            )
            st.code(
                f"unlearn-audit defend {shlex.quote(study.name)} --set defence.compare=true", language="bash"
            )
    else:
        with top:
            text.headline(sentences.best_defence(reading.at_error(rows, error), error))
        _comparison(study, view, against, metric, error)
    designed.show(study, view, error)
    verdict.show(study, view)
    exposed_next.show(study, view)


def _comparison(study: Results, view: View, against: tuple[Results, ...], metric: str, error: float) -> None:
    rows = reading.curves(study, view, against)
    at_error = reading.at_error(rows, error)
    chart("defences", defence_curves, study, view, against, metric, error)
    text.explain(
        {
            "Each line": "is one defence as the budget T grows from right to left, against the stronger of "
            "two auditors whose surrogates went through the same defence. Lower left is better.",
            "The band": "is the undefended mean's 95% interval; the others' are about as wide."
            if metric == "advantage"
            else "is left out here. The dashed line is the decoys' 99th percentile.",
        }
    )
    text.section(f"At an audit error of {error:g}")
    table("defences-at-error", at_error, _COLUMNS)
    text.explain(
        {
            "Reaches it": "is unticked where no budget does; that row is at its lowest error, so its leak "
            "is no fair comparison.",
            "p99, Significant": f"are for one set of queries (q < 0.05). Decoys {DECOYS}",
            "Exposure": "is the advantage from asking about the sample itself; an allowed list refuses that.",
            "Accuracy": "is the model's on validation samples. Only DP training or unlearning changes it.",
        }
    )
    text.sentences(sentences.guarantees(at_error))
    if about := sentences.about_noise(rows):
        text.section("Plain noise, and repeated queries")
        text.headline(" ".join(about))
        chart("noise-and-repeats", noise_and_repeats, study, view)
        text.explain({"◇ ×k": "is the noisy audit when each of its queries is asked k times and averaged."})


def _convex(study: Results) -> None:
    text.headline(
        "In a convex study noise is σ itself, which only moves the audit along its curve (see Trade-off). "
        "What leaks less at equal error is a better choice of queries."
    )
    with row():
        view = view_controls(study, "method", "eta")
    designed.show(study, view, 0.05)
