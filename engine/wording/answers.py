"""The shape of a study's findings: answers to its questions, and what to do."""

from collections.abc import Iterable
from dataclasses import dataclass

CAN_IT_TELL = "Can this audit tell a cheat from an honest owner?"
WHOM = "Whom does it expose, and how badly?"
WHAT_TO_DO = "What to do"
UNRELIABLE = "The study failed its health check, so it cannot say that nothing leaks."
GOOD_ERROR, FAIR_ERROR, USELESS_ERROR = 0.1, 0.3, 0.7


@dataclass(frozen=True)
class Answer:
    question: str
    lead: str
    """The answer itself, for a reader who reads no further."""
    details: tuple[str, ...] = ()

    @classmethod
    def of(cls, question: str, lead: str, details: Iterable[str | None] = ()) -> "Answer":
        return cls(question, lead, tuple(filter(None, details)))


@dataclass(frozen=True)
class Step:
    action: str
    gain: str
    """What the study measured that speaks for it."""
    cost: str = ""
    commands: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return f"{self.gain} Cost: {self.cost}" if self.cost else self.gain


def grade(error: float, high: float) -> str:
    """An audit's error in a word. `high` is the upper end of its interval."""
    if high >= 1:
        return "No, it does no better than guessing."
    if error >= USELESS_ERROR:
        return "No, it is little better than guessing."
    return "Yes." if error <= GOOD_ERROR else "Mostly." if error <= FAIR_ERROR else "Only poorly."


def cheat(eta: float) -> str:
    return "a cheat who does nothing" if eta == 0 else f"a cheat who does {eta:.0%} of the unlearning work"
