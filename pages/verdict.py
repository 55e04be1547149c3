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

from engine.assessment.audit import cheat_of
from engine.assessment.rehearsal import advised_terms, rehearse
from engine.errors import UserError
from engine.levels import LEVEL
from engine.locations import results_folder
from engine.reading.surrogates import is_small
from engine.report.verdict import Document, canary_document, verdict_document
from engine.store.reader import Results
from engine.tasks.known import scales
from engine.verdict.canaries.judge import canary_verdict
from engine.verdict.certificate import Digester
from engine.verdict.responses import source_name
from engine.verdict.surrogates.plan import PROTOCOLS, Choice, agreed_plan
from engine.verdict.surrogates.setup import Terms
from engine.verdict.surrogates.verify import verify_responses
from engine.wording import canaries as canary_words
from engine.wording import verdict as words
from engine.wording.certificate import statement

from .widgets import text
from .widgets.address import choice, count, row, switch, typed
from .widgets.exhibits import table
from .widgets.views import view_controls

_KINDS = {"surrogates": "Against a study", "canaries": "With canaries"}
_EVIDENT, _BEST = "as evident", "the best"
_LEVELS = (0.01, 0.05, 0.1, 0.2)
_POWER = {
    "eta": None,
    "consistent": "Cleared",
    "dishonest": "Accused",
    "inconclusive": "No verdict",
    "consistent_if_altered": "Cleared if it fakes",
}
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
        scale, size = _scale(*study.record.task.scales), count("size", "Owner's training size", "Not known")
        work = switch("work", "Test the work alone", help="An owner who skipped people can then be cleared.")
        terms = Terms(train_size=size, cheats="work" if work else None)
        if plan is None:
            view = view_controls(study, "method", "eta")
            level = choice("rate", "Error rate", _LEVELS, LEVEL)
            other = switch("other_data", "The owner has other data", help="Like the study's, but not it.")
            terms = replace(terms, method=view.method, eta=view.eta, level=level, other_data=other)
        committed = None if plan is None else typed("hash", "Agreed hash")
        about = None if responses is None else typed("about", "The model's version")

    def judge(answers: Path, agreed: Path | None) -> Judged:
        verdict = verify_responses(study, answers, terms, agreed_plan(agreed, committed), scale)
        digester = Digester(results_folder())
        document = verdict_document(study, verdict, source_name(answers), answers, digester, about)
        said = {
            "What to do next": words.next_steps(verdict),
            "What the audit exposed": words.exposure(verdict),
        }
        return document, verdict.as_dict(), said

    if responses is not None:
        _show(_judged(judge, (study, terms, scale, committed, about), responses, plan), opening)
    elif plan is None:
        _prospects(study, terms, opening)
    else:
        text.headline("Upload the model's responses to this plan's queries.", opening)


def _prospects(study: Results, terms: Terms, opening: DeltaGenerator) -> None:
    text.section("What a plan would achieve")
    with row():
        protocol = choice("queries", "Queries", [_BEST, *PROTOCOLS], form="list")
        drawn = Choice(
            protocol=None if protocol == _BEST else protocol,
            budget=count("most", "Most queries", "Everyone", 200),
        )
    if not (is_small(study) or switch("compute", "Work it out now")):
        text.headline("Upload a deployed model's responses to get its verdict.", opening)
        return
    terms = replace(terms, train_size=terms.train_size or advised_terms(study, None, None).train_size)
    rehearsal = rehearse(study, terms, drawn)
    plan = rehearsal.plan
    who = cheat_of(study, plan.method, plan.eta)
    text.headline(words.prospects(plan, who), opening)
    table("power", pd.DataFrame(each.model_dump() for each in plan.power), _POWER)
    text.explain(
        {
            "Each row": "is the study's own models at that share of the work, and how they are judged.",
            "Cleared if it fakes": "is for an owner who also alters its answers on the forget set.",
        }
    )
    st.code(words.plan_command(study.name, terms, drawn), "bash", wrap_lines=True)
    leak = rehearsal.leak and words.runner_and_reader(rehearsal.leak)
    text.sentences([words.wrongly_cleared(plan, who), leak, *rehearsal.remarks])


def _with_canaries(opening: DeltaGenerator) -> None:
    text.caption(
        "For an auditor who can only query the model. Make the records with `unlearn-audit canary new`, ask "
        "the model before and after their deletion with `unlearn-audit ask`, and upload the files."
    )
    secret, after, before = _uploads(
        "The canaries' secret.json", "Responses after", "Responses before (optional)"
    )
    with row():
        scale, committed = _scale(*scales(), "label"), typed("hash", "Agreed hash")
        about = typed("about", "The model's version")

    def judge(coins: Path, later: Path, earlier: Path | None) -> Judged:
        verdict = canary_verdict(coins, later, earlier, scale, committed)
        document = canary_document(verdict, later, earlier, Digester(results_folder()), about)
        return document, verdict.as_dict(), {"What to do next": canary_words.next_steps(verdict)}

    if secret is not None and after is not None:
        _show(_judged(judge, (scale, committed, about), secret, after, before), opening)
    else:
        text.headline(
            "Does a deployed model still remember the records that its owner was to delete?", opening
        )


def _uploads(*labels: str) -> list[UploadedFile | None]:
    """Streamlit empties an uploader that is not drawn, so the session keeps what each last held."""
    kept: dict[str, UploadedFile | None] = st.session_state.setdefault("uploads", {})

    def keep(label: str, key: str) -> None:
        kept[label] = st.session_state[key]

    def remove(label: str) -> None:
        kept[label] = None
        # Only a new key empties an uploader.
        st.session_state[label] = st.session_state.get(label, 0) + 1

    for column, label in zip(st.columns(len(labels)), labels, strict=True):
        key = f"upload-{label}-{st.session_state.get(label, 0)}"
        column.file_uploader(label, key=key, on_change=keep, args=(label, key))
        if held := kept.get(label):
            name = f"Remove {text.plain(held.name)}"
            column.button(name, f"remove-{label}", on_click=remove, args=(label,), type="tertiary")
    return [kept.get(label) for label in labels]


def _scale(*names: str) -> str | None:
    def shown(name: str) -> str:
        return name.replace("_", "-").capitalize()

    chosen = choice("scale", "Responses are", [_EVIDENT, *names], shown=shown, form="list")
    return None if chosen == _EVIDENT else chosen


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
    text.caption(f"This is the verdict on {document.certificate.model}. {certified.findings[0]}")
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
