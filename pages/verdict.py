"""The verdict on a deployed model, from uploaded files: against a study's surrogates, or with canaries."""

import json
import re
from collections.abc import Callable, Hashable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from streamlit.runtime.uploaded_file_manager import UploadedFile

from engine.errors import UserError
from engine.locations import results_folder
from engine.reading.surrogates import is_small
from engine.report.verdict import Document, canary_document, verdict_document
from engine.store.reader import Results
from engine.tasks.known import scales
from engine.verdict.canaries.judge import canary_verdict
from engine.verdict.certificate import Digester
from engine.verdict.responses import source_name
from engine.verdict.surrogates.plan import PROTOCOLS, AuditPlan, Choice, make_plan, plan_leak
from engine.verdict.surrogates.setup import Terms
from engine.verdict.surrogates.verify import verify_responses
from engine.wording import canaries as canary_words
from engine.wording import verdict as words
from engine.wording.certificate import statement

from .widgets import text
from .widgets.address import choice, row, switch
from .widgets.exhibits import table
from .widgets.memory import once
from .widgets.views import view_controls

_KINDS = {"surrogates": "Against a study", "canaries": "With canaries"}
_SCALES = {None: "Whichever is evident"} | {name: name.replace("_", "-").capitalize() for name in scales()}
_POWER = {
    "eta": None,
    "consistent": "Cleared",
    "dishonest": "Accused",
    "inconclusive": "No verdict",
    "consistent_if_altered": "Cleared if it fakes",
}
_MEGABYTES = 20
Judged = tuple[Document, dict[str, Any], dict[str, list[str]]]
"""With the JSON object, and the sentences that only the audit's runner reads, by heading."""


def show(study: Results | None) -> None:
    """A canary audit needs no study."""
    opening = st.container()
    usable = study is not None and study.kind.estimated and bool(set(study.record.facts.etas) - {1})
    default = "surrogates" if usable else "canaries"
    if choice("test", "Test", list(_KINDS), default, shown=_KINDS.__getitem__, form="buttons") == "canaries":
        _with_canaries(opening)
    elif study is not None and usable:
        _against(study, opening)
    else:
        text.does_not_apply(
            "This test needs a study whose surrogates include a dishonest owner.", "unlearn-audit run quick"
        )


def _against(study: Results, opening: DeltaGenerator) -> None:
    text.caption(
        "For an auditor who has the owner's data and training recipe. Write a plan with "
        "`unlearn-audit plan`, ask the model its queries with `unlearn-audit ask`, and upload both files."
    )
    responses, plan = _uploads("Responses", "Plan (optional)")
    with row():
        scale, size = _scale(), st.number_input("Owner's training size", 1, value=None, width=180)
        work = st.toggle("Test the work alone", help="An owner who skipped people can then be cleared.")
        terms = Terms(train_size=size, cheats="work" if work else None)
        if plan is None:
            view = view_controls(study, "method", "eta")
            other = st.toggle(
                "The owner has other data", help="Its samples are like the study's, not among them."
            )
            terms = replace(terms, method=view.method, eta=view.eta, other_data=other)

    def judge(answers: Path, agreed: Path | None) -> Judged:
        verdict = verify_responses(study, answers, terms, AuditPlan.read(agreed) if agreed else None, scale)
        document = verdict_document(study, verdict, source_name(answers), answers, Digester(results_folder()))
        said = {
            "What to do next": words.next_steps(verdict),
            "What the audit exposed": words.exposure(verdict),
        }
        return document, verdict.as_dict(), said

    if responses is not None:
        _show(_judged(judge, (study, terms, scale), responses, plan), opening)
    elif plan is None:
        _prospects(study, terms, opening)
    else:
        text.headline("Upload the model's responses to this plan's queries.", opening)


def _prospects(study: Results, terms: Terms, opening: DeltaGenerator) -> None:
    text.section("What a plan would achieve")
    with row():
        protocol = st.selectbox("Queries", PROTOCOLS, None, placeholder="The best there are", width=200)
        budget = st.number_input("Most queries", 1, 200, None, placeholder="Everyone", width=180)
    if not (is_small(study) or switch("compute", "Work it out now")):
        text.headline("Upload a deployed model's responses to get its verdict.", opening)
        return
    drawn = Choice(protocol=protocol, budget=budget)
    terms = replace(terms, train_size=terms.train_size or words.advised_terms(study, None, None).train_size)
    plan, remarks = once(_rehearsed, study, terms, drawn)
    text.headline(words.prospects(plan), opening)
    table("power", pd.DataFrame(each.model_dump() for each in plan.power), _POWER)
    text.explain(
        {
            "Each row": "is the study's own models at that share of the work, and how they are judged.",
            "Cleared if it fakes": "is for an owner who also alters its answers on the forget set.",
        }
    )
    text.sentences(remarks)
    st.code(words.plan_command(study.name, terms, drawn), "bash", wrap_lines=True)


def _rehearsed(study: Results, terms: Terms, drawn: Choice) -> tuple[AuditPlan, list[str]]:
    plan, remarks = make_plan(study, terms, drawn, features=False)
    return plan, [
        *([] if study.record.facts.failed_checks else [words.runner_and_reader(plan_leak(study, plan))]),
        *remarks,
    ]


def _with_canaries(opening: DeltaGenerator) -> None:
    text.caption(
        "For an auditor who can only query the model. Make the records with `unlearn-audit canary new`, ask "
        "the model before and after their deletion with `unlearn-audit ask`, and upload the files."
    )
    secret, after, before = _uploads(
        "The folder's secret.json", "Responses after", "Responses before (optional)"
    )
    scale = _scale()

    def judge(coins: Path, later: Path, earlier: Path | None) -> Judged:
        verdict = canary_verdict(coins, later, earlier, scale)
        document = canary_document(verdict, later, earlier, Digester(results_folder()))
        return document, verdict.as_dict(), {"What to do next": canary_words.next_steps(verdict)}

    if secret is not None and after is not None:
        _show(_judged(judge, scale, secret, after, before), opening)
    else:
        text.headline(
            "Does a deployed model still remember the records that its owner was to delete?", opening
        )


def _uploads(*labels: str) -> list[UploadedFile | None]:
    columns = st.columns(len(labels))
    return [
        column.file_uploader(label, max_upload_size=_MEGABYTES)
        for column, label in zip(columns, labels, strict=True)
    ]


def _scale() -> str | None:
    return st.selectbox("Responses are", list(_SCALES), format_func=_SCALES.__getitem__, width=200)


def _judged(judge: Callable[..., Judged], terms: Hashable, *uploads: UploadedFile | None) -> Judged:
    # In the session, not in the shared memory: an upload is its reader's own.
    question = terms, [each and each.file_id for each in uploads]
    if st.session_state.get("verdict", (None,))[0] != question:
        with TemporaryDirectory() as folder:
            paths = [each and _saved(each, Path(folder, str(at))) for at, each in enumerate(uploads)]
            try:
                st.session_state["verdict"] = question, judge(*paths)
            except UserError as error:
                # The reader knows an upload by its name alone.
                raise UserError(re.sub(rf"{re.escape(folder)}.\d.", "", str(error))) from error
    found: Judged = st.session_state["verdict"][1]
    return found


def _saved(upload: UploadedFile, folder: Path) -> Path:
    """Under its own name, which messages cite, as far as that is a harmless one."""
    folder.mkdir()
    name = "".join(letter if letter.isalnum() or letter in " ._-" else "_" for letter in upload.name)
    path = folder / (name[-60:].strip(". ") or "upload")
    path.write_bytes(upload.getvalue())
    return path


def _show(judged: Judged, opening: DeltaGenerator) -> None:
    document, fields, said = judged
    details, certified = document.details, statement(document.certificate)
    assert details is not None
    text.headline(details.findings[0], opening)
    text.sentences(details.findings[1:])
    text.caption(certified.findings[0])
    for warning in document.certificate.warnings:
        text.warn(warning)
    with row():
        for label, content, name in (
            ("Download the certificate", document.html(), "certificate.html"),
            ("Download it with details", document.html(details=True), "verdict.html"),
            ("Download as JSON", json.dumps(fields, ensure_ascii=False, indent=1), "verdict.json"),
        ):
            st.download_button(label, content, name, on_click="ignore", icon=":material/download:")
    for title, lines in (said | {"What this verdict assumes": certified.assumptions}).items():
        text.section(title)
        text.sentences(lines)
    if len(details.rows):
        text.section(details.title)
        text.caption(details.caption)
        table(details.title, details.rows, {name: name for name in details.rows})
