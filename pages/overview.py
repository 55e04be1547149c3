"""One study's findings and what to do about them, and the list of all studies."""

import pandas as pd
import streamlit as st

from engine.assessment.attribute import assess_attribute, leading
from engine.charts.attributes import accuracy_leads, ppv_over_k
from engine.charts.samples import histogram_chart
from engine.charts.tradeoff import tradeoff_chart
from engine.locations import EXAMPLES, results_folder
from engine.reading.description import model_utilities
from engine.reading.listing import studies
from engine.reading.tradeoff import Lens
from engine.reading.view import View
from engine.report.tables import recipe
from engine.store.reader import Results
from engine.wording.answers import WHAT_TO_DO, Answer
from engine.wording.findings import answers, summary, what_to_do
from engine.wording.key_figures import audit_figures
from engine.wording.terms import DECOYS, term

from .widgets.access import visible_files, visible_work
from .widgets.exhibits import chart, table
from .widgets.links import go, link
from .widgets.memory import once
from .widgets.studies import folder_state
from .widgets.text import answer, caption, cards, explain, plain, prose, section, sentences, warn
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
    opening, picture = st.container(gap="small"), st.container()
    view = choose_view(study) if study.kind.audits else View()
    found = once(answers, study, view)
    with opening:
        for each in found[:2]:
            answer(each)
    with picture:
        _picture(study, view)
    for warning in study.record.warnings:
        warn(warning)
    section(WHAT_TO_DO)
    _steps(study, view)
    _evidence(study, view, found)
    _utilities(study)
    _making(study)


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


def _picture(study: Results, view: View) -> None:
    if not study.kind.audits:
        chosen = once(leading, study)
        chart(
            "attacks",
            accuracy_leads if assess_attribute(study, chosen).by_guessing_alone else ppv_over_k,
            study,
            chosen,
        )
        link("attributes", "See every attack")
        return
    left, right = st.columns([3, 2], gap="medium")
    with left:
        chart("tradeoff", tradeoff_chart, study, view.without("budget"), Lens(), 320, False)
    with right:
        cards(once(audit_figures, study, view), 2)
        caption(
            "Each point is an audit with T queries. Further left it errs less, and further up it leaks more."
        )


def _steps(study: Results, view: View) -> None:
    for number, step in enumerate(what_to_do(study, view, leak=False), 1):
        with st.container(gap="xsmall"):
            st.markdown(f"**{number}\\.** {prose(step.action)}")
            if step.command:
                st.code(step.command, language="bash", wrap_lines=True)
            if not step.reasons:
                continue
            # The reasons may measure a plan's leak, which takes seconds.
            if (why := st.expander("Why, and what next", key=f"why-{number}", on_change="rerun")).open:
                with why:
                    for reason in what_to_do(study, view)[number - 1].reasons:
                        st.markdown(prose(reason))
                    if step.then:
                        st.code("\n".join(step.then), language="bash", wrap_lines=True)


def _evidence(study: Results, view: View, found: list[Answer]) -> None:
    section("The evidence")
    if study.kind.audits:
        chart("histogram", histogram_chart, study, view)
        if study.kind.estimated:
            explain({"Decoys": f"{DECOYS} Only what passes their dashed line is evidence of a leak."})
        link("samples", "See who is exposed")
    for place, each in enumerate(found):
        if lines := each.details if place < 2 else (each.lead, *each.details):
            with st.expander(plain(each.question)):
                sentences(lines)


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
        if study.path.parent == EXAMPLES:
            caption("This is a bundled example. `unlearn-audit init` writes a study of your own data.")
        repeat = recipe(study.record)
        if repeat.study_file:
            caption("To repeat it, save this as `study.toml`.")
            st.code(repeat.study_file, language="toml", height=300)
        st.code(repeat.command, language="bash")
        st.json(
            study.record.model_dump(include={"fingerprint", "hardware", "timings", "versions"}), expanded=1
        )
