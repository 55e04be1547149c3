"""Designed queries, to download."""

from pathlib import Path

import streamlit as st

from engine.assessment.rehearsal import Rehearsal, advised_terms
from engine.design.design import Goal
from engine.design.kinds import design
from engine.errors import UserError
from engine.reading.view import View
from engine.spreadsheet import to_csv
from engine.store.reader import Results
from engine.verdict.surrogates.leak import Leak
from engine.verdict.surrogates.plan import Choice
from engine.wording.verdict import plan_command, runner_and_reader

from ..widgets import text
from ..widgets.address import number, row, switch
from ..widgets.exhibits import table
from ..widgets.memory import once

_COLUMNS = {
    "protocol": None,
    "budget": "T",
    "sigma": None,
    "error": "Error",
    "as_accurate": st.column_config.CheckboxColumn("As accurate"),
    "advantage": "Mean β",
    "advantage_low": None,
    "advantage_high": None,
    "advantage_p99": "p99",
    "decoy_p99": "Decoys' p99",
    "significant": "Significant",
}


def show(study: Results, view: View, usual: float) -> None:
    text.section("Designed queries")
    text.caption("The queries that reach an error with the least leakage, chosen without the retained set.")
    with row():
        wanted = number("max_error", "Error to reach", 0.01, 0.99, usual, 0.01)
        most = int(number("most", "Most queries", 1, 200, 30, 1))
        asked = switch("design", "Design them", help="It takes a few seconds.")
    if not asked:
        return
    goal = Goal(wanted, most, method=view.method, eta=view.eta)
    try:
        with st.spinner("Designing…"):
            made = once(design, study, goal)
    except UserError as problem:
        text.warn(problem)
        return
    text.sentences(made.findings())
    table("design-comparison", made.comparison, _COLUMNS)
    st.download_button(
        f"Download the queries ({len(made.queries)})",
        to_csv(made.queries),
        "queries.csv",
        "text/csv",
        on_click="ignore",
        icon=":material/download:",
    )
    if study.kind.closed_form:
        text.caption("To use them, set `audit.queries` to this file and run the study again.")
        return
    if (made.queries["role"] != "validation").any():
        text.warn("An owner who recognises these queries can fake its answers, so keep the list secret.")
    terms = advised_terms(study, made.method, made.eta)
    text.caption("To use them for a verdict, fix them in a plan, which adds control queries.")
    st.code(plan_command(study.name, terms, Choice(Path("queries.csv"))), "bash", wrap_lines=True)
    try:
        leak = once(_whole_plan, study, goal)
    except UserError as problem:
        text.warn(problem)
        return
    unknown = (
        "The controls can leak more than the design saves. `plan` does not measure that in so large a study."
    )
    text.sentences([f"With the controls: {runner_and_reader(leak)}" if leak else unknown])


def _whole_plan(study: Results, goal: Goal) -> Leak | None:
    made = once(design, study, goal)
    return Rehearsal.of(study, advised_terms(study, made.method, made.eta), Choice(made.queries)).leak
