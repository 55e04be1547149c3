"""One study's findings, accuracies and warnings, and the list of all studies."""

import pandas as pd
import streamlit as st

from engine.charts.samples import histogram_chart
from engine.charts.theme import HEIGHT
from engine.charts.tradeoff import tradeoff_chart
from engine.locations import results_folder
from engine.reading.listing import studies
from engine.reading.tradeoff import Lens
from engine.reading.view import View
from engine.store.reader import Results
from engine.wording.description import accuracies, summary
from engine.wording.findings import findings
from engine.wording.key_figures import audit_figures
from engine.wording.terms import DECOYS

from .widgets.exhibits import chart, table
from .widgets.links import go, link
from .widgets.memory import once
from .widgets.studies import folder_state
from .widgets.text import caption, cards, explain, headline, section, sentences, warn
from .widgets.views import choose_view

_STUDIES = {
    "name": "Study",
    "kind": "Kind",
    "status": "Status",
    "done": st.column_config.ProgressColumn("Stage done", min_value=0, max_value=1, format="percent"),
    "data": "Data",
    "models": "Models",
    "secrets": "Secrets",
    "warnings": "Warnings",
}


def show(study: Results) -> None:
    audited = study.kind.audits
    caption(summary(study))
    opening = st.container()
    view = choose_view(study) if audited else View()
    first, *rest = once(findings, study, view)
    headline(first, opening)
    if audited:
        cards(once(audit_figures, study, view))
    sentences(rest)
    for warning in study.record.warnings:
        warn(warning)
    if audited:
        _glimpses(study, view)
    else:
        link("attributes", "See the attacks")
    _accuracies(study)
    with st.expander("How this study was made"):
        sentences(study.record.notes)
        st.json(
            study.record.model_dump(include={"settings", "fingerprint", "hardware", "timings", "versions"}),
            expanded=2,
        )


def list_studies() -> None:
    """Shown whether or not a study opens."""
    rows = once(_listed, folder_state())
    if rows.empty:
        return
    section("All studies")
    columns = {name: title for name, title in _STUDIES.items() if name != "done" or (rows["done"] < 1).any()}
    if (clicked := table("studies", rows, columns, clickable=True)) is not None and rows["name"].iloc[
        clicked
    ] != st.query_params.get("study"):
        go("overview", study=rows["name"].iloc[clicked])
    for problem in rows["problem"].dropna():
        warn(problem)


def _listed(_state: object) -> pd.DataFrame:
    return studies(results_folder())


def _glimpses(study: Results, view: View) -> None:
    left, right = st.columns(2, gap="medium")
    with left:
        link("tradeoff", "**How accuracy trades against leakage**")
        chart("tradeoff", tradeoff_chart, study, view.without("budget"), Lens(), HEIGHT, False)
    with right:
        link("samples", "**Who is exposed**")
        chart("histogram", histogram_chart, study, view)
    if study.kind.estimated:
        explain({"Decoys": f"{DECOYS} Only what passes their dashed line is evidence of a leak."})


def _accuracies(study: Results) -> None:
    rows = accuracies(study)
    if rows.empty:
        return
    section("The models at each endpoint")
    table("endpoints", rows)
    meanings = {
        "η": "is 0 for the trained model, 1 for honest unlearning, and between for a dishonest owner."
    }
    if "shift_share" in rows:
        meanings["Share done"] = (
            "is how much of the honest change in the forget set's responses that achieved."
        )
    if "validation_accuracy" in rows:
        meanings["Forget set, Retained and Validation"] = "are accuracies."
    if "strength" in rows:
        meanings["Strength"] = "is the learning rate of the unlearning."
    explain(meanings)
