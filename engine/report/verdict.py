"""A certificate as one printable page, and the details that may be added to it."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ..store.reader import Results
from ..verdict.canaries.judge import CanaryVerdict
from ..verdict.certificate import CLEARED, FAILED, Certificate, Digester
from ..verdict.check.history import History
from ..verdict.responses import Source, source_name
from ..verdict.surrogates.verify import Verdict
from ..wording import canaries as canary_words
from ..wording import verdict as words
from ..wording.certificate import DIGESTS, KEYED, RUNNER, statement
from .templates import TEMPLATES, save


@dataclass(frozen=True)
class Details:
    """What a certificate leaves out, because it tells about the people who stay in the training set."""

    findings: list[str]
    leak: str
    title: str
    caption: str
    rows: pd.DataFrame


@dataclass(frozen=True)
class Document:
    certificate: Certificate
    details: Details | None = None

    def html(self, details: bool = False) -> str:
        verdict = self.certificate.verdict
        return TEMPLATES.get_template("verdict.html").render(
            certificate=self.certificate,
            said=statement(self.certificate),
            digests={DIGESTS[name]: digest for name, digest in self.certificate.digests.items()},
            details=self.details if details else None,
            tone="cleared" if verdict in CLEARED else "failed" if verdict in FAILED else "open",
            runner=RUNNER,
            keyed=KEYED,
        )

    def write(self, out: Path, details: bool = False) -> None:
        save(self.html(details), out)


def keep_check(history: History, certificate: Certificate, report: Path | None) -> Path:
    """In the results folder as JSON and as a page, and in `report`. Returns the page to hand over."""
    document, page = Document(certificate), history.add(certificate).with_suffix(".html")
    for out in filter(None, (page, report)):
        document.write(out)
    return report or page


def verdict_document(
    results: Results, verdict: Verdict, model: str, source: Source, digest: Digester, about: str | None = None
) -> Document:
    """`source` is the responses, or the weights."""
    people = pd.DataFrame(
        [(each.sample, each.excess, each.p, each in verdict.people) for each in verdict.p_by_person],
        columns=["Person", "Excess", "p-value", "Still in the model"],
    ).replace({"Still in the model": {True: "detected", False: "not detected"}})
    details = Details(
        words.explain(verdict),
        words.details_leak(verdict),
        "Each forgotten person",
        "Excess is how much better the model fits this person than honest models do, in their "
        "standard deviations. The p-values allow for the number of people.",
        people,
    )
    return Document(verdict.certificate(results, model, about, digest.of(source)), details)


def canary_document(
    verdict: CanaryVerdict, after: Source, before: Source | None, digest: Digester, about: str | None = None
) -> Document:
    given = {"before": before, "after": after}
    digests = {name: digest.of(each) for name, each in given.items() if each is not None}
    details = Details(
        canary_words.explain(verdict),
        "Each gap below comes from the model's responses, and so tells a little about who else was trained "
        "on. A canary audit has no study, so it cannot measure how much.",
        "Each pair",
        "A gap is how much the model favours the deleted record over its partner. One pair's gap is mostly "
        "noise; the verdict rests on all of them together.",
        verdict.pairs.dropna(axis=1, how="all").rename(
            columns=lambda name: name.replace("_", " ").capitalize()
        ),
    )
    return Document(verdict.certificate(source_name(after), about, **digests), details)
