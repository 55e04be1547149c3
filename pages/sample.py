"""One secret: what it is, what the audit leaks about it, and through which queries."""

import pandas as pd
import streamlit as st

from engine.charts.secret_detail import effects_chart, responses_chart, roc_chart
from engine.charts.tradeoff import tradeoff_chart
from engine.errors import UserError
from engine.reading.secret_detail import secret_detail
from engine.reading.tradeoff import Lens
from engine.reading.view import View
from engine.store.previews import load_previews
from engine.store.reader import Results
from engine.wording.headlines import queries_headline, sample_headline
from engine.wording.key_figures import secret_figures, secret_row

from .widgets.address import choice, row
from .widgets.exhibits import chart, table
from .widgets.links import link
from .widgets.memory import once
from .widgets.previews import show_content, with_pictures
from .widgets.text import caption, cards, explain, headline, section
from .widgets.views import choose_secret, view_controls

_SHOWN = {"score": "The audit's queries", "response": "The sample itself"}
_EXACT = {"β_LB": "is the part of the advantage that the audit's accuracy forces (Eq. 13)."}
_ESTIMATED = {
    "Noise,": "under each figure above, is the range that holds 95% of the decoys: made-up memberships that "
    "no model was trained on.",
    "Each faint dot": "is one set of T queries, and the line their mean. Upright bars are 95% intervals.",
    "A secret picked for its high rank": "is flattered by the luck that put it there. The Samples page "
    "shows how well the top of the list replicates.",
}
_MEMBERS = {
    "Left:": "the further apart the two heaps, the easier membership is to tell. Each score is of one set of "
    "queries, by a rule that never saw that model.",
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
    "p_a": "p, half 1",
    "p_b": "p, half 2",
    "p_value": "p-value",
}


def show(study: Results) -> None:
    opening = st.container()
    with row():
        view = view_controls(study)
        secret = choose_secret(study, view)
    if (found := secret_row(study, view, secret)) is None:
        raise UserError(f"The study {study.name!r} has no secret {secret!r}. Choose one from the list above.")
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
    label = "" if preview["label"] is None else f"Label {preview['label']}. "
    rank = f"{label}Number {found['rank']:,} of {study.record.facts.secrets:,} by advantage."
    if preview["image"] is None and preview["row"] is None:
        cards(figures)
        caption(f"{rank} The results file keeps no picture or row of it.")
        return
    left, right = st.columns([1, 3] if preview["row"] is None else [2, 3], gap="medium")
    with left:
        show_content(preview)
        caption(rank)
    with right:
        cards(figures, 2)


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
    caption(queries_headline(queries))
    left, right = st.columns(2, gap="medium")
    with left:
        chart("p-against-c", effects_chart, study, view, secret)
    with right:
        table("queries", with_pictures(study, queries), _QUERIES, height=340)
    explain(_EFFECTS)
