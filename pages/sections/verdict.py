"""A place to upload a deployed model's responses."""

import json
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

import streamlit as st

from engine.errors import UserError
from engine.reading.view import View
from engine.store.reader import Results
from engine.verdict.plan import read_plan
from engine.verdict.setup import Terms
from engine.verdict.verify import verify_responses
from engine.wording.verdict import explain

from ..widgets import text
from ..widgets.address import row

_SCALES = {None: "Whichever is evident", "margin": "Margins", "probability": "Probabilities"}


def show(study: Results, view: View) -> None:
    text.section("Verdict on a deployed model")
    text.caption(
        "Upload a table of sample,response with its answers to the queries. It is judged against the "
        "method and η chosen above, at the level 0.05; with a file from `unlearn-audit plan`, on that "
        "plan's terms instead."
    )
    left, right = st.columns(2)
    responses = left.file_uploader("Responses", max_upload_size=20)
    plan = right.file_uploader("Plan (optional)", max_upload_size=20)
    with row():
        scale = st.selectbox("Responses are", list(_SCALES), format_func=_SCALES.__getitem__, width=220)
        size = st.number_input("Owner's training size", 1, value=None, width=220, disabled=plan is not None)
        other = st.toggle(
            "The owner has other data",
            help="Its retained set is not among the study's samples, only like them.",
            disabled=plan is not None,
        )
    if responses is None:
        return
    terms = Terms() if plan else Terms(view.method, view.eta, train_size=size, other_data=other)
    try:
        with st.spinner("Judging…"):
            found = _judged(study, terms, responses.getvalue(), plan.getvalue() if plan else None, scale)
    except UserError as problem:
        text.warn(problem)
        return
    lines, warnings, whole = found
    text.headline(lines[0])
    text.sentences(lines[1:])
    for warning in warnings:
        text.warn(warning)
    st.download_button(
        "Download the verdict",
        whole,
        "verdict.json",
        "application/json",
        on_click="ignore",
        icon=":material/download:",
    )


def _judged(
    study: Results, terms: Terms, responses: bytes, plan: bytes | None, scale: str | None
) -> tuple[list[str], list[str], str]:
    # In the session, not in the shared memory: an upload is its reader's own.
    question = study, terms, responses, plan, scale
    if st.session_state.get("verdict", (None,))[0] != question:
        with TemporaryDirectory() as folder:
            answers, agreed = Path(folder, "The responses file"), Path(folder, "The plan file")
            answers.write_bytes(responses)
            agreed.write_bytes(plan or b"")
            verdict = verify_responses(
                study, answers, terms, None if plan is None else read_plan(agreed), scale
            )
        followed = (
            [f"The plan's hash is {verdict.plan}. Compare it with the one agreed."] if verdict.plan else []
        )
        whole = json.dumps(asdict(verdict), ensure_ascii=False, indent=1)
        st.session_state["verdict"] = question, ([*explain(verdict), *followed], verdict.warnings, whole)
    return st.session_state["verdict"][1]
