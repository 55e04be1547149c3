"""Unlearning methods side by side. Each topic is drawn only when it is chosen."""

from dataclasses import replace

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine.audit.cube import TRAINED
from engine.charts import methods as charts
from engine.reading import comparison as reading
from engine.reading.comparison import Question
from engine.store.reader import Results
from engine.tasks.known import utilities
from engine.wording import comparison as words

from .widgets.address import choice, number, row, switch
from .widgets.exhibits import chart, table
from .widgets.memory import once
from .widgets.text import explain, headline, section, sentences, warn
from .widgets.views import choose_view, view_controls

_TOPICS = {
    "forgetting": "Forgetting",
    "utility": "Utility",
    "retained": "Retained samples",
    "audit": "The audit",
    "transcripts": "Before and after",
}
_UTILITY = (
    "method",
    "strength",
    *(name for utility in utilities() for name in utility.columns),
    "validation_loss",
    "retained_loss",
    "forget_loss",
)
_RATES = {
    "TPR at an FPR": "is the share of samples found at that rate of false alarms; – where too few negatives "
    "resolve it.",
    "ε ≥": "is a 95% lower bound on the ε of any differential-privacy claim, at δ = 10⁻⁵. 0 shows nothing.",
    "Dashed line": "is guessing.",
}


def show(study: Results) -> None:
    usual = once(reading.compare, study, Question())
    measured = usual.loc[usual["method"] != TRAINED.method, "forget_advantage"]
    first = "forgetting" if measured.notna().any() else "retained"
    opening = st.container()
    topics = sorted(_TOPICS, key=lambda name: name == "forgetting" != first)
    topics = ["utility"] if study.record.facts.failed_checks else topics
    topic = choice(
        "topic",
        "Topic",
        topics,
        first if first in topics else None,
        shown=_TOPICS.__getitem__,
        form="buttons",
    )
    for warning in study.record.warnings_about(usual["method"]):
        warn(warning)
    if topic == "audit":
        _audit(opening, study)
    elif topic == "transcripts":
        _transcripts(opening, study)
    elif topic == "utility":
        _utility(opening, study, usual)
    else:
        _attack(opening, study, usual, "forget" if topic == "forgetting" else "retained")


def _say(opening: DeltaGenerator, found: list[str]) -> None:
    """The first above the controls, and the rest here."""
    if found:
        headline(found[0], opening)
        sentences(found[1:])


def _estimates(study: Results, question: Question, *names: str) -> None:
    for name in names:
        if charts.has_estimates(once(reading.compare, study, question), name):
            chart(f"methods-{name}", charts.estimates_chart, study, question, name)


def _utility(opening: DeltaGenerator, study: Results, rows: pd.DataFrame) -> None:
    _estimates(study, Question(), study.record.task.utility.key, "loss")
    _say(opening, words.utility(rows))
    explain({"Bars": "are 95% intervals over the surrogates. An ideal method matches `retrain` throughout."})
    table(
        "methods-utility",
        rows,
        [name for name in _UTILITY if name in rows and rows[name].notna().any()],
    )


def _attack(opening: DeltaGenerator, study: Results, rows: pd.DataFrame, role: str) -> None:
    _estimates(study, Question(), role)
    _say(opening, words.forgetting(study, rows) if role == "forget" else words.retained(rows))
    rows = rows.dropna(subset=f"{role}_advantage")
    if rows.empty:
        return
    if role == "forget":
        meaning = "of an attacker who sees one sample's response and guesses: unlearned, or retrained?"
        control = {"Unseen samples": "get the same attack. It shows how far the whole model differs."}
    else:
        meaning, control = "of an attacker who sees a sample's own response and guesses: trained on it?", {}
    explain(
        {"Advantage": f"is that {meaning} Held out, with 95% intervals; 0 is no leak detected."} | control
    )
    if len(once(reading.roc, study, role)):
        section("At low false-positive rates")
        chart(f"methods-{role}-roc", charts.roc_chart, study, role)
    columns = {
        f"{role}_{name}{end}": shown
        for name, title in (("tpr_1pct", "TPR at 1%"), ("tpr_0_1pct", "TPR at 0.1%"))
        for end, shown in zip(reading.ENDS, (title, "Low", "High"), strict=True)
    }
    extra = {"over_unlearned": "Overshot"} if role == "forget" else {}
    table(
        f"methods-{role}-rates",
        charts.named(rows),
        {"method": None, **columns, f"{role}_epsilon_low": "ε ≥", **extra},
    )
    explain(_RATES | dict.fromkeys(extra.values(), "is the share of the forget set pushed below `retrain`."))


def _audit(opening: DeltaGenerator, study: Results) -> None:
    with row():
        by_share = switch(
            "equal", "Equal effect", help="Compare owners who achieved as much, not at equal η."
        )
        share = number("share", "Share of the honest effect", 0.0, 1.0, 0.5, 0.05) if by_share else None
        view = view_controls(study, "protocol", "budget", *([] if by_share else ["eta"]))
    question = once(reading.settled, study, Question(view, share))
    rows = once(reading.compare, study, question)
    _estimates(study, question, "error")
    _say(opening, words.auditability(rows, question))
    if len(once(reading.dishonest_owners, study, question)):
        chart("methods-error-by-share", charts.error_by_share_chart, study, question)
        explain({"Effect": "is how far an owner moved the forget set's mean response; each point is one η."})
    if rows["error"].isna().all():
        return
    section("What the audit leaks at equal error")
    error = number("max_error", "Audit error", 0.01, 0.99, min(question.error or 0.5, 0.99), 0.01)
    question = replace(question, error=error)
    rows = once(reading.compare, study, question)
    _estimates(study, question, "leak")
    sentences(words.equal_error(rows, question))
    chart("methods-leak-by-error", charts.leak_by_error_chart, study, question)
    explain({"Each line": "runs from one query, on the right, to the largest budget."})
    titles = {"budget_at_error": "T at equal error", "advantage_at_error": "Advantage there"}
    table(
        "methods-audit",
        rows.dropna(subset="error").round({"eta": 3}),
        dict.fromkeys(["method", "eta", "shift_share", "error", "skipping_error"]) | titles,
    )


def _transcripts(opening: DeltaGenerator, study: Results) -> None:
    question = Question(choose_view(study, "protocol"))
    rows = once(reading.compare, study, question)
    _estimates(study, question, "advantage", "exposure")
    _say(opening, words.transcripts(rows))
    explain(
        {
            "Both": "is an auditor who asks the same queries before and after unlearning. It uses the two "
            "together, or whichever alone does better on other secrets. Bars are 95% intervals."
        }
    )
