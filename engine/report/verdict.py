"""A verdict of either kind as one document, for a reader who was not there. The dashboard shows the same."""

import hashlib
import re
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd

from ..store.reader import Results
from ..verdict.canaries.judge import CanaryVerdict
from ..verdict.surrogates.verify import Verdict
from ..wording import canaries as canary_words
from ..wording import verdict as words
from .templates import TEMPLATES, save

_COMMAND = re.compile(r"`(unlearn-audit [^`]*)`")
_TONES = {"consistent": "cleared", "forgotten": "cleared", "dishonest": "failed", "remembered": "failed"}


@dataclass(frozen=True)
class Evidence:
    title: str
    caption: str
    rows: pd.DataFrame
    handed_over: bool = True
    """Whether the HTML page has it. That page must not itself reveal who is still in the training set."""


@dataclass(frozen=True)
class VerdictDocument:
    verdict: str
    method: str
    """How the model was tested, in a sentence or two."""
    findings: list[str]
    """The verdict first."""
    warnings: list[str]
    next_steps: list[str]
    assumptions: list[str]
    exposure: list[str]
    record: dict[str, str]
    """What was tested, with its hashes."""
    evidence: list[Evidence]

    def html(self) -> str:
        return TEMPLATES.get_template("verdict.html").render(
            document=self,
            split_commands=_COMMAND.split,
            tone=_TONES.get(self.verdict, "open"),
            made=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        )


def verdict_document(results: Results, verdict: Verdict, source: Path) -> VerdictDocument:
    """`source` is the responses file, or the weights."""
    people = pd.DataFrame(
        [(each.sample, each.excess, each.p, each in verdict.people) for each in verdict.p_by_person],
        columns=["Person", "Excess", "p-value", "Still in the model"],
    ).replace({"Still in the model": {True: "detected", False: "not detected"}})
    exposed = pd.DataFrame(map(asdict, verdict.leak.exposed)).rename(
        columns={"sample": "Secret", "advantage": "Advantage", "q_value": "q-value"}
    )
    evidence = [
        Evidence(
            "Each forgotten person",
            "Excess is how much more confident the model is about this person than honest models are, in "
            "their standard deviations. The p-values allow for the number of people.",
            people,
        ),
        Evidence(
            "The most exposed by this audit",
            "An advantage of 0 is a coin toss about who was trained on, and 1 is certainty.",
            exposed,
            handed_over=False,
        ),
    ]
    return VerdictDocument(
        verdict.verdict,
        f"The model's responses to {verdict.queries:,} queries were ranked among those of "
        f"{verdict.surrogates:,} models that were trained and unlearned for this audit. {words.ETA}",
        words.explain(verdict),
        verdict.warnings,
        words.next_steps(verdict),
        words.assumptions(verdict),
        words.exposure(verdict, by_id=False),
        {
            "Study": f"{results.name}, made {results.record.created}",
            "Test": f"{verdict.method}: η = 1 against η = {verdict.eta_tested:g}, level {verdict.level:g}",
            "Plan": f"SHA-256 {verdict.plan}" if verdict.plan else "None: the test was not fixed beforehand.",
            **_hashes("Model's responses or weights", source),
        },
        [each for each in evidence if len(each.rows)],
    )


def canary_document(verdict: CanaryVerdict, after: Path, before: Path | None) -> VerdictDocument:
    pairs = verdict.pairs.dropna(axis=1, how="all").rename(
        columns=lambda name: name.replace("_", " ").capitalize()
    )
    return VerdictDocument(
        verdict.verdict,
        f"The model was asked about {len(pairs):,} pairs of like records (canaries). The owner was given one "
        "of each pair and was to delete it, and never had the other. A model that has forgotten favours "
        "neither.",
        canary_words.explain(verdict),
        list(verdict.warnings),
        canary_words.next_steps(verdict),
        canary_words.assumptions(verdict),
        ["A canary audit has no study, so it cannot measure what its responses reveal about other people."],
        {
            "Test": f"{verdict.design} records, level {verdict.level:g}; cleared if under "
            f"{verdict.tolerance:.0%} of the trace remains",
            "Records and test, fixed beforehand": f"SHA-256 {verdict.commitment}",
            **(_hashes("Responses before", before) if before else {}),
            **_hashes("Responses after", after),
        },
        [
            Evidence(
                "Each pair",
                "A gap is how much the model favours the deleted record over its partner. One pair's gap is "
                "mostly noise; the verdict rests on their sum.",
                pairs,
            )
        ],
    )


def write_verdict_report(results: Results, verdict: Verdict, out: Path, source: Path) -> None:
    save(verdict_document(results, verdict, source).html(), out)


def write_canary_report(verdict: CanaryVerdict, out: Path, after: Path, before: Path | None) -> None:
    save(canary_document(verdict, after, before).html(), out)


def _hashes(title: str, path: Path) -> dict[str, str]:
    """Of a file, or of each file in a folder."""
    found = {}
    for each in sorted(filter(Path.is_file, path.iterdir())) if path.is_dir() else [path]:
        with each.open("rb") as file:
            found[f"{title} ({each.name})"] = f"SHA-256 {hashlib.file_digest(file, 'sha256').hexdigest()}"
    return found
