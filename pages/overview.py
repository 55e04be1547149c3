"""One study's findings and what to do about them, and the list of all studies."""

import pandas as pd
import streamlit as st

from engine.charts.samples import histogram_chart
from engine.charts.theme import HEIGHT
from engine.charts.tradeoff import tradeoff_chart
from engine.locations import EXAMPLES, results_folder
from engine.reading.listing import studies
from engine.reading.tradeoff import Lens
from engine.reading.view import View
from engine.report.tables import recipe
from engine.store.reader import Results
from engine.wording.answers import WHAT_TO_DO, Answer
from engine.wording.description import model_utilities, summary
from engine.wording.findings import answers, what_to_do
from engine.wording.key_figures import audit_figures
from engine.wording.terms import DECOYS, method_name, term

from .widgets.access import visible_files, visible_work
from .widgets.exhibits import chart, table
from .widgets.links import go, link
from .widgets.memory import once
from .widgets.studies import folder_state
from .widgets.text import caption, cards, explain, headline, plain, prose, section, sentences, warn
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
    caption(summary(study))
    if study.path.parent == EXAMPLES:
        caption(
            "This is a bundled example. To study your own data, run `unlearn-audit init TABLE.csv --label "
            "LABEL` and then `unlearn-audit run study.toml`."
        )
    opening = st.container()
    view = choose_view(study) if study.kind.audits else View()
    if view.method and method_name(view.method) != view.method:
        caption(f"The owner unlearns by {method_name(view.method)}.")
    found = once(answers, study, view)
    with opening:
        _leads(found[:2])
    for warning in study.record.warnings:
        warn(warning)
    section(WHAT_TO_DO)
    advice = st.container()
    _evidence(study, view, found)
    _utilities(study)
    _making(study)
    # Last, since it may design queries, and the rest of the page need not wait for that.
    with advice:
        _steps(study, view)


def list_studies() -> None:
    """Shown whether or not a study opens."""
    rows = once(_listed, folder_state())
    rows = rows[rows["name"].isin([*visible_files(), *(work.name for work in visible_work())])]
    if rows.empty:
        return
    section("All studies")
    columns = {name: title for name, title in _STUDIES.items() if name != "done" or (rows["done"] < 1).any()}
    clicked = table("studies", rows, columns, clickable=True, of_view=False)
    if clicked is not None and rows["name"].iloc[clicked] != st.query_params.get("study"):
        go("overview", study=rows["name"].iloc[clicked])
    for problem in rows["problem"].dropna():
        warn(problem)


def _listed(_state: object) -> pd.DataFrame:
    return studies(results_folder())


def _leads(found: list[Answer]) -> None:
    for place, answer in zip(st.columns(len(found), gap="small", border=True), found, strict=True):
        with place:
            st.markdown(f"**{plain(answer.question)}**")
            headline(answer.lead)


def _steps(study: Results, view: View) -> None:
    with st.spinner("Looking for better queries…"):
        steps = what_to_do(study, view)
    for number, step in enumerate(steps, 1):
        st.markdown(f"**{number}\\. {plain(step.action)}** {prose(step.text)}")
        if step.commands:
            st.code("\n".join(step.commands), language="bash", wrap_lines=True)


def _evidence(study: Results, view: View, found: list[Answer]) -> None:
    section("The evidence")
    if study.kind.audits:
        cards(once(audit_figures, study, view))
    for place, answer in enumerate(found):
        if lines := answer.details if place < 2 else (answer.lead, *answer.details):
            st.markdown(f"**{plain(answer.question)}**")
            sentences(lines)
    if not study.kind.audits:
        link("attributes", "See the attacks")
        return
    left, right = st.columns(2, gap="medium")
    with left:
        link("tradeoff", "**How audit error trades against leakage**")
        chart("tradeoff", tradeoff_chart, study, view.without("budget"), Lens(), HEIGHT, False)
    with right:
        link("samples", "**Who is exposed**")
        chart("histogram", histogram_chart, study, view)
    if study.kind.estimated:
        explain({"Decoys": f"{DECOYS} Only what passes their dashed line is evidence of a leak."})


def _utilities(study: Results) -> None:
    rows = model_utilities(study)
    if rows.empty:
        return
    section("The models before and after unlearning")
    table("endpoints", rows, of_view=False)
    explain({f"{term(name).title}.": term(name).meaning for name in rows if name != "method"})


def _making(study: Results) -> None:
    with st.expander("How this study was made"):
        sentences(study.record.notes)
        repeat = recipe(study.record)
        if repeat.study_file:
            caption("To repeat it, save this as `study.toml`.")
            st.code(repeat.study_file, language="toml", height=300)
        st.code(repeat.command, language="bash")
        st.json(
            study.record.model_dump(include={"fingerprint", "hardware", "timings", "versions"}), expanded=1
        )
