"""The shape of a study's findings: answers to its questions, and what to do."""

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ..assessment.audit import Cheat, Grade

CAN_IT_TELL = "Can this audit tell a cheat from an honest owner?"
WHOM = "Whom does it expose as being in the training data?"
WHAT_TO_DO = "What to do"
UNRELIABLE = "The study failed its health check, so it cannot say that nothing leaks."
GRADES = {
    Grade.GOOD: "Yes.",
    Grade.FAIR: "Mostly.",
    Grade.POOR: "Only poorly.",
    Grade.USELESS: "Hardly.",
    Grade.GUESSING: "No, it is not shown to beat guessing.",
}


@dataclass(frozen=True)
class Answer:
    question: str
    lead: str
    """The answer itself, in a line."""
    caveats: tuple[str, ...] = ()
    """What the lead would mislead without. They are shown wherever it is."""
    details: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, question: str, lead: str, caveats: Iterable[str | None] = (), details: Iterable[str | None] = ()
    ) -> "Answer":
        return cls(question, lead, tuple(filter(None, caveats)), tuple(filter(None, details)))


@dataclass(frozen=True)
class Step:
    action: str
    command: str | None = None
    reasons: tuple[str, ...] = ()
    then: tuple[str, ...] = ()
    """The commands that follow it."""


def command(*words: str, options: Mapping[str, object] | None = None) -> str:
    """An option of None or False is left out, and one of True is a flag."""
    given = (pair for pair in (options or {}).items() if pair[1] is not None and pair[1] is not False)
    return shlex.join(
        ["unlearn-audit", *words, *(str(word) for pair in given for word in pair if word is not True)]
    )


def cheat(who: Cheat) -> str:
    if who.eta == 0:
        return "an owner who deletes nobody" if who.of_people else "a cheat who does nothing"
    if who.eta > 1:
        return f"an owner who unlearns {who.eta:g} times as long as agreed"
    if who.of_people:
        return f"an owner who skips {1 - who.eta:.0%} of the people"
    return f"a cheat who does {who.eta:.0%} of the work"
