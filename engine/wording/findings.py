"""What a study of any kind found and what to do about it, for the command, the Overview and the report."""

from ..assessment.advice import advise
from ..data.id_lists import people_count
from ..reading.view import View, completed
from ..store.reader import Results
from . import attribute, convex, surrogates
from .advice import in_words
from .answers import Answer, Step
from .terms import counted

_ANSWERS = {
    "surrogates": surrogates.answers,
    "convex": convex.answers,
    "twins": convex.answers,
    "attribute": attribute.answers,
}


def summary(results: Results) -> str:
    """Its data and size, in a line."""
    record, facts = results.record, results.record.facts
    whose = f"rows of {people_count(facts.forgotten_people)} " if facts.person_of else ""
    parts = [
        results.name,
        results.kind.title,
        record.source and f"data: {record.source}",
        record.settings.given.get("model", {}).get("base"),
        facts.models and f"{facts.models:,} models",
        results.kind.audits and counted(facts.secrets, facts.secret_kind),
        facts.forget and f"{facts.forget:,} {whose}to forget",
        record.created[:10],
    ]
    return " · ".join(str(part) for part in parts if part)


def answers(results: Results, view: View | None = None) -> list[Answer]:
    """The view may be open. Whoever shows these says `facts.failed_checks` first."""
    return _ANSWERS[results.kind.family](results, _whole(results, view))


def what_to_do(results: Results, view: View | None = None, leak: bool = True) -> list[Step]:
    """The most pressing first. The reasons quote a plan's `leak`, which takes seconds to measure."""
    whole = _whole(results, view)
    return [in_words(results, whole, advice) for advice in advise(results, whole, leak)]


def findings(results: Results, view: View | None = None) -> list[str]:
    """All of it as plain sentences."""
    said = list(results.record.facts.failed_checks)
    for answer in answers(results, view):
        said += [f"{answer.question} {answer.lead}", *answer.caveats, *answer.details]
    for step in what_to_do(results, view):
        commands = ", then ".join(f"`{each}`" for each in (step.command, *step.then) if each)
        said.append(" ".join([step.action, *step.reasons, *[f"Run {commands}."] * bool(commands)]))
    return said


def _whole(results: Results, view: View | None) -> View:
    return completed(results, view) if results.kind.audits else view or View()
