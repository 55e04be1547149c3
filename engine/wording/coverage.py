"""Whom a study tested, and how much its auditor already knows. An advantage means little without both."""

from ..store.reader import Results
from ..study.training import BLOCK
from .terms import counted


def untested(results: Results) -> int:
    """The retained samples that are in every surrogate, and so cannot be tested."""
    facts, share = results.record.facts, results.record.settings.share or 0
    if facts.train_size is None or facts.secret_kind != "sample" or share <= 1 - 1 / BLOCK:
        return 0
    return facts.train_size - facts.forget + facts.secrets // 2 - facts.secrets


def who_was_tested(results: Results) -> str | None:
    """None for an import, whose training sets may hold any number of samples that are no secret."""
    facts, share = results.record.facts, results.record.settings.share
    if share is None or facts.train_size is None or facts.secret_kind == "property":
        return None
    if not untested(results):
        everyone = ", which is everyone retained," if facts.secret_kind == "sample" else ""
        return (
            f"The study tests {counted(facts.secrets, facts.secret_kind)}{everyone} against an auditor who "
            "knows who might be in the training set, but no other member for certain. One who knows nearly "
            "all the others can learn more."
        )
    retained = facts.secrets + untested(results)
    return (
        f"The study tests only {facts.secrets:,} of the {retained:,} retained samples, because train.share = "
        f"{share:g} keeps the rest in every surrogate. Its auditor knows nearly all the other members, and "
        "learns far more than one who knows none. To test everyone and still get a verdict, use "
        "train.share = 0.5 with verdict.references."
    )
