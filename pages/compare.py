"""Two studies, or two audits of one, side by side."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine.charts.tradeoff import paired_chart
from engine.reading.description import differences
from engine.reading.tradeoff import LEVELS, Side
from engine.reading.view import View
from engine.store.reader import Results
from engine.wording.findings import answers, summary
from engine.wording.key_figures import audit_figures
from engine.wording.pairs import side_by_side
from engine.wording.terms import DECOYS, term

from .widgets.address import choice, controls
from .widgets.exhibits import chart, table
from .widgets.memory import once
from .widgets.studies import choose_other, opened
from .widgets.text import (
    alarm,
    answer,
    caption,
    cards,
    explain,
    headline,
    inform,
    section,
    warn,
)
from .widgets.views import choose_view

_MEANINGS = {
    "Each curve": "runs up to its budget. Further left is a better audit, and further up a worse leak.",
    "Signal.": term("signal").meaning,
    "Decoys": f"{DECOYS} A dashed line is theirs.",
}


def show(study: Results) -> None:
    opening = st.container()
    left, right = st.columns(2, gap="medium", border=True)
    with left:
        st.selectbox("Study A", [study.name], disabled=True, help="Choose it in the sidebar.")
        first = _side(study, "")
    with right:
        second = _side(opened(choose_other(study.name)), "other_")
    controls().update(
        {"other": second[0].name} | {f"other_{axis}": value for axis, value in second[1].given().items()}
    )
    if all(results.kind.audits for results, _ in (first, second)):
        _curves(first, second, opening)
    else:
        headline(
            "An attribute study audits no unlearning, so only findings and settings are compared.", opening
        )
    for place, name, (results, view) in zip(st.columns(2, gap="medium"), "AB", (first, second), strict=True):
        with place:
            section(f"{name}: {results.name}")
            caption(summary(results))
            for failure in results.record.facts.failed_checks:
                alarm(failure)
            if results.kind.audits:
                cards(once(audit_figures, results, view), 2)
            for found in once(answers, results, view)[:2]:
                answer(found, name)
            for warning in results.record.warnings:
                warn(warning)
    if len(rows := differences(first[0], second[0])):
        section("Settings that differ")
        table("differences", rows, {"setting": "Setting", "first": "A", "second": "B"}, of_view=False)


def _side(study: Results, prefix: str) -> Side:
    return study, choose_view(study, prefix=prefix) if study.kind.audits else View()


def _curves(first: Side, second: Side, opening: DeltaGenerator) -> None:
    said, caveats = once(side_by_side, first, second)
    headline(said, opening)
    level = choice("level", "Over the secrets", LEVELS, shown=lambda name: name.replace("mean", "Mean"))
    chart("comparison", paired_chart, first, second, level)
    for caveat in caveats:
        inform(caveat)
    explain(_MEANINGS)
