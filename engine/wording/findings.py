"""What a study of any kind found and what to do about it, for the command, the Overview and the report."""

from functools import lru_cache

from ..reading.view import View, completed
from ..store.reader import Results
from . import advice, attribute, convex, surrogates
from .answers import Answer, Step

_ANSWERS = {
    "surrogates": surrogates.answers,
    "convex": convex.answers,
    "twins": convex.answers,
    "attribute": attribute.answers,
}
_STEPS = {
    "surrogates": advice.of_surrogates,
    "convex": advice.of_exact,
    "twins": advice.of_exact,
    "attribute": advice.of_attribute,
}


def answers(results: Results, view: View | None = None) -> list[Answer]:
    """The view may be open. Whoever shows these says `facts.failed_checks` first."""
    return _ANSWERS[results.kind.family](results, _whole(results, view))


def what_to_do(results: Results, view: View | None = None) -> tuple[Step, ...]:
    """The most pressing first. It may design queries, which takes seconds."""
    return _what_to_do(results, _whole(results, view))


def findings(results: Results, view: View | None = None) -> list[str]:
    """All of it as plain sentences."""
    return [
        *results.record.facts.failed_checks,
        *(line for answer in answers(results, view) for line in _sentences(answer)),
        *(_sentence(step) for step in what_to_do(results, view)),
    ]


@lru_cache(maxsize=32)
def _what_to_do(results: Results, view: View) -> tuple[Step, ...]:
    if results.record.facts.failed_checks:
        gain = "It failed its health check. Mend the cause that is named above, and run it again."
        return (Step("Do not rely on this study.", gain),)
    return tuple(_STEPS[results.kind.family](results, view))


def _whole(results: Results, view: View | None) -> View:
    return completed(results, view) if results.kind.audits else view or View()


def _sentences(answer: Answer) -> list[str]:
    return [f"{answer.question} {answer.lead}", *answer.details]


def _sentence(step: Step) -> str:
    commands = ", then ".join(f"`{command}`" for command in step.commands)
    return f"{step.action} {step.text}" + (f" Run {commands}." if commands else "")
