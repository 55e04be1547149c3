"""Defended and designed audits against the plain one."""

import shlex

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine.charts.defences import defence_curves, noise_and_repeats
from engine.locations import EXAMPLE_PREFIX, work_folder
from engine.reading import defences as reading
from engine.reading.surrogates import is_small
from engine.reading.view import View
from engine.store.kinds import KINDS
from engine.store.reader import Results
from engine.store.record import StudyRecord
from engine.tasks.known import utilities
from engine.wording import defences as sentences
from engine.wording.chart_guides import OF_THE_AUDIT
from engine.wording.terms import DECOYS

from .sections import designed, exposed_next
from .widgets import text
from .widgets.address import choice, number, row, switch
from .widgets.exhibits import chart, table
from .widgets.links import link
from .widgets.memory import once
from .widgets.studies import opened, records
from .widgets.views import view_controls

_METRICS = {"advantage": "Mean", "advantage_p99": "99th percentile"}
_NOBODY = "–"
_UTILITY = "is the model's on validation samples. It is left out behind noise, which makes the answers worse."
_KEPT = "is the share of answers that the defence leaves right if they were right, and wrong if wrong."
_COLUMNS = {
    "label": st.column_config.TextColumn("Defence", width=190),
    "reached": st.column_config.CheckboxColumn("Reached", width=66),
    "budget": st.column_config.NumberColumn("T", width=52, format="%.1f", alignment="left"),
    "error": "Error",
    "advantage": "Mean β",
    "advantage_p99": "p99",
    "decoy_p99": "Decoys",
    "significant": "Significant",
    "exposure": None,
    **{utility.key: utility.heading for utility in utilities()},
    "answers_kept": "Answers kept",
    "bound": st.column_config.NumberColumn("Bound", format="%.3f", alignment="left"),
}


def show(study: Results) -> None:
    if study.kind.closed_form:
        _convex(study)
        return
    top = st.container()
    controls = row()
    with controls:
        view = reading.defence_view(study, view_controls(study, "method", "eta"))
        wanted = reading.is_stored(study) or is_small(study) or switch("compute", "Compare the defences now")
    if wanted:
        _comparison(study, view, top, controls)
    else:
        text.headline("Comparing the defences of a study this large takes minutes. Turn it on below.", top)
    if not reading.is_stored(study):
        _storing(study)
    designed.show(study, view, 0.15)
    exposed_next.show(study, view)
    link("verdict", "Give the verdict on a deployed model")


def _curves(
    study: Results, view: View, against: tuple[Results, ...]
) -> tuple[pd.DataFrame, float, list[str]]:
    rows = reading.curves(study, view, against)
    return rows, reading.usual_error(rows), sentences.about_noise(rows)


def _comparison(study: Results, view: View, top: DeltaGenerator, controls: DeltaGenerator) -> None:
    with controls:
        metric = choice("leak", "Leakage", list(_METRICS), shown=_METRICS.__getitem__)
        others = [
            name for name, record in records().items() if name != study.name and _fits(study, view, record)
        ]
        other = choice("against", "Add a study", [_NOBODY, *others], form="list")
        against = () if other == _NOBODY else (opened(other),)
        with st.spinner("Auditing each defence. The first time, this can take a minute…", show_time=True):
            rows, usual, about_noise = once(_curves, study, view, against)
        error = number("error", "Audit error to compare at", 0.01, 1.0, usual, 0.01)
    at_error = reading.at_error(rows, error)
    text.headline(sentences.defence_headline(rows, at_error, error, metric), top)
    chart("defences", defence_curves, study, view, against, metric, error)
    text.sentences(sentences.caveats(rows))
    band = "The band is the undefended mean's 95% interval; the others' are about as wide."
    floor = "The dashed line is the decoys' 99th percentile."
    text.caption(f"{OF_THE_AUDIT['defences']} {band if metric == 'advantage' else floor}")
    text.section(f"At an audit error of {error:g}")
    table(
        "defences-at-error",
        at_error,
        {name: title for name, title in _COLUMNS.items() if at_error.get(name, pd.Series()).notna().any()},
    )
    text.explain(
        {
            "Reached": "is unticked where no budget does; that row is at its lowest error, so its leak "
            "is no fair comparison.",
            "T": "may lie between two budgets, so that the errors are equal.",
            "p99, Significant": "are for one set of queries (q < 0.05).",
            "Decoys": f"{DECOYS} The column is their p99.",
            "Exposure": "is the advantage from asking about the sample itself; an allowed list refuses that.",
            "Bound": "is what differential privacy guarantees, where it does.",
        }
        | ({"Answers kept": _KEPT} if study.record.task.has_classes else {})
        | {
            each.heading: _UTILITY
            for each in utilities()
            if at_error.get(each.key, pd.Series()).notna().any()
        }
    )
    text.sentences(sentences.guarantees(at_error))
    if about_noise:
        text.section("Plain noise, and repeated queries")
        chart("noise-and-repeats", noise_and_repeats, study, view)
        text.sentences(about_noise)
        text.explain({"◇ ×k": "is the noisy audit when each of its queries is asked k times and averaged."})


def _convex(study: Results) -> None:
    text.headline(
        "In a convex study noise is σ itself, which only moves the audit along its curve (see Trade-off). "
        "What leaks less at equal error is a better choice of queries."
    )
    with row():
        view = view_controls(study, "method", "eta")
    designed.show(study, view, 0.05)


def _fits(study: Results, view: View, other: StudyRecord) -> bool:
    facts = other.facts
    same_audit = view.method in facts.methods and view.eta in facts.etas
    return KINDS[other.kind].estimated and facts.models == study.record.facts.models and same_audit


def _storing(study: Results) -> None:
    name, words = study.name, "To store the comparison in this study, so that it opens at once:"
    command = ["run", name]
    if not (study.kind.trains and work_folder(study.path.parent, name).is_dir()):
        copy = f"{name.removeprefix(EXAMPLE_PREFIX)}-compared"
        command, words = ["defend", name, "--name", copy], f"To store the comparison in a copy, “{copy}”:"
    text.caption(words)
    st.code(shlex.join(["unlearn-audit", *command, "--set", "defence.compare=true"]), "bash", wrap_lines=True)
