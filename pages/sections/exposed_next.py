"""Who is exposed once the most exposed samples are left out."""

import shlex

import streamlit as st

from engine.assessment.advice import STUDY_FILE, can_leave_out, study_to_run
from engine.errors import UserError
from engine.reading.exposed_next import exposed_next
from engine.reading.view import View
from engine.store.reader import Results
from engine.wording.defences import after_leaving_out

from ..widgets import text
from ..widgets.address import choice
from ..widgets.exhibits import table
from ..widgets.memory import once
from ..widgets.studies import opened, records

_NOBODY = "–"
_COLUMNS = {
    "sample": None,
    "advantage": "Advantage now",
    "q_value": "q now",
    "advantage_before": "Advantage before",
    "q_value_before": "q before",
    "change": None,
    "change_q_value": "Change's q",
}


def show(study: Results, view: View) -> None:
    if not study.kind.trains or study.record.facts.secret_kind != "sample":
        return
    text.section("Leaving out the most exposed")
    own = study.record
    later = [
        name
        for name, other in records().items()
        if (other.source, other.facts.models) == (own.source, own.facts.models)
        and 0 < other.facts.secrets < own.facts.secrets
    ]
    after = choice("after", "The study without them", [_NOBODY, *later], form="list")
    if after == _NOBODY and not can_leave_out(study):
        text.caption("This study leaves some out already. For more, add them to the file in `data.exclude`.")
        return
    if after == _NOBODY:
        text.caption(
            "Run the study again without its top 1%, and choose that run here to see who is exposed next."
            + f" The text of {STUDY_FILE} is at the end of the Overview."
            * (study_to_run(study) == STUDY_FILE)
        )
        name = shlex.quote(study.name)
        st.code(
            f"unlearn-audit samples {name} --percentile 99 --format csv > top.csv\n"
            f"unlearn-audit run {shlex.quote(study_to_run(study))} --name without-top --set "
            "data.exclude=top.csv",
            language="bash",
            wrap_lines=True,
        )
        return
    try:
        found = once(exposed_next, study, opened(after), view)
    except UserError as problem:
        text.warn(problem)
        return
    text.sentences(after_leaving_out(found))
    table("exposed-next", found.rows, _COLUMNS)
