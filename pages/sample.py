"""Any one sample: what it is, and what the audit leaks about it or how well it is forgotten."""

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine.assessment.trace import assess_trace
from engine.charts.secret_detail import effects_chart, forgetting_chart, responses_chart, roc_chart
from engine.charts.tradeoff import tradeoff_chart
from engine.reading.content import load_previews, why_no_content
from engine.reading.people import group_of, similar_ids
from engine.reading.predictions import unvaried
from engine.reading.secret_detail import secret_detail
from engine.reading.selection import labels, secret_row
from engine.reading.tradeoff import Lens
from engine.reading.view import View
from engine.store.reader import Results
from engine.wording.convex import removal
from engine.wording.headlines import about_predicted, queries_headline, sample_headline
from engine.wording.key_figures import secret_figures
from engine.wording.people import how_forgotten, role_headline
from engine.wording.terms import figure

from .widgets.address import choice, row
from .widgets.exhibits import chart, table
from .widgets.links import link
from .widgets.memory import once
from .widgets.previews import show_content, with_content, with_text
from .widgets.text import caption, cards, explain, headline, plain, section, sentences
from .widgets.views import choose_secret, view_controls

_SHOWN = {"score": "The audit's queries", "response": "The sample itself"}
_EXACT = {"β_LB": "is the part of the advantage that the audit's power forces (Eq. 13)."}
_ESTIMATED = {
    "Noise,": "under each figure above, is the range that holds 95% of the decoys: made-up memberships that "
    "no model was trained on.",
    "Each faint dot": "is one set of T queries, and the line their mean. Upright bars are 95% intervals.",
    "A secret picked for its high rank": "owes some of that to luck. The Samples page "
    "shows how well the top of the list replicates.",
}
_MEMBERS = {
    "Left:": "the further apart the two heaps, the easier membership is to tell. Each score is of one set of "
    "queries, by an auditor that never saw that model.",
    "Right:": "the ROC curve. Its left end shows whether an auditor can be sure of a few models. It rests on "
    "very few of them, so read it as rough.",
}
_EFFECTS = {
    "p": "is how far this secret's membership moves the answer to a query, and **c** how far the skipped "
    "unlearning does, both in standard deviations. A query far from 0 in both leaks as it audits.",
    "The dashed lines": "bound what noise reaches. P-values are corrected for the number of queries.",
}
_QUERIES = {
    "image": None,
    "sample": "Query",
    "p": "p",
    "p_value": "p-value",
    "text": None,
    "p_a": "p, half 1",
    "p_b": "p, half 2",
}


def show(study: Results) -> None:
    opening = st.container()
    with row():
        view = view_controls(study)
        secret = choose_secret(study, view)
    if (found := secret_row(study, view, secret)) is None:
        _no_secret(study, view, secret, opening)
        return
    headline(sample_headline(study, found), opening)
    _identity(study, view, found)
    section("Its own trade-off")
    own, lens = view.without("budget"), Lens(sample=secret)

    chart("own-tradeoff", tradeoff_chart, study, own, lens, 360)
    explain(_EXACT if study.kind.exact else _ESTIMATED)
    if study.kind.exact:
        link("geometry", "See its p against c, and its certificate", sample=secret)
    else:
        _members(study, view, secret)
        _queries(study, view, secret)


def _identity(study: Results, view: View, found: pd.Series) -> None:
    preview = load_previews(study, [found["sample"]]).iloc[0]
    figures = once(secret_figures, study, view, found["sample"])
    rank = (
        f"{_label(study, view, preview)}Number {found['rank']:,} of {study.record.facts.secrets:,} by "
        "advantage."
    )
    if preview["image"] is None and preview["row"] is None:
        cards(figures)
        caption(f"{rank} {why_no_content(study)}")
        return
    left, right = st.columns([1, 3] if preview["row"] is None else [2, 3], gap="medium")
    with left:
        show_content(study, preview)
        caption(rank)
    with right:
        cards(figures, 2)


def _no_secret(study: Results, view: View, sample: str, opening: DeltaGenerator) -> None:
    preview = load_previews(study, [sample]).iloc[0]
    if preview["role"] in (None, "retained") and (group := group_of(study, sample)):
        headline(f"“{sample}” belongs to a group that was tested as a whole.", opening)
        link("sample", f"Open {plain(group)}", sample=group)
        return
    if len(untested := once(unvaried, study, view).query("sample == @sample")):
        headline(role_headline(sample, "retained"), opening)
        predicted = [f"Its predicted advantage is {figure(each)}." for each in untested["predicted"].dropna()]
        sentences([*predicted, once(about_predicted, study, view)])
        show_content(study, preview)
        return
    if preview["role"] is None:
        headline(f"“{study.name}” holds no sample with the id “{sample}”.", opening)
        for each in once(similar_ids, study, sample):
            link("sample", f"Did you mean {plain(each)}?", sample=each)
        caption(
            "A results file holds the samples that the study tested or asked about. Rows that it left out "
            "are not in it, and a group's members can be found only while the data is at hand. Without "
            "`data.id`, an id is a row's number "
            "from 0."
        )
        return
    headline(role_headline(sample, preview["role"]), opening)
    left, right = st.columns([2, 3], gap="medium")
    with left:
        show_content(study, preview)
        caption(f"{_label(study, view, preview)}Role: {preview['role']}.")
    if preview["role"] != "forget":
        return
    with right:
        section("How well it is forgotten")
        if not study.kind.estimated:
            sentences(
                once(removal, study) or ["This study measures that only for the forget set as a whole."]
            )
        elif not study.record.facts.failed_checks:
            chart("forgetting", forgetting_chart, study, view, sample)
            sentences(how_forgotten(study, once(assess_trace, study, sample, view)))
            explain(
                {"Each dot": "is the median surrogate's response to it, and its line spans the middle 90%."}
            )


def _label(study: Results, view: View, preview: pd.Series) -> str:
    return (
        f"Label: {preview['label']}. " if preview["label"] is not None and once(labels, study, view) else ""
    )


def _members(study: Results, view: View, secret: str) -> None:
    section("Models trained with it, and without")
    asked = secret_detail(study, secret, view).models["response"].notna().any()
    column = choice(
        "shown", "Judged by", list(_SHOWN) if asked else ["score"], shown=_SHOWN.__getitem__, form="buttons"
    )
    left, right = st.columns(2, gap="medium")
    with left:
        chart("members", responses_chart, study, view, secret, column)
    with right:
        chart("roc", roc_chart, study, view, secret)
    explain(_MEMBERS)


def _queries(study: Results, view: View, secret: str) -> None:
    section("The queries that give it away")
    queries = secret_detail(study, secret, view).queries
    left, right = st.columns(2, gap="medium")
    with left:
        chart("p-against-c", effects_chart, study, view, secret)
    with right:
        table(
            "queries",
            with_content(study, queries),
            _QUERIES,
            height=340,
            in_full=lambda: with_text(study, queries),
        )
    sentences([queries_headline(queries)])
    explain(_EFFECTS)
