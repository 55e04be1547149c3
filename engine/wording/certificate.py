"""A certificate in plain words. They are made from the certificate alone, so they can tell no more."""

from collections.abc import Callable
from dataclasses import dataclass

from ..data.id_lists import people_count
from ..verdict.certificate import CLEARED, FAILED, Certificate

RUNNER = (
    "Whoever ran this audit saw the model's responses, which can reveal who is in its training set. This "
    "page holds none of them, so you cannot repeat the test from it: you must trust that runner."
)
KEYED = (
    "An HMAC is a digest under a key that stays with whoever ran the audit. They can show which inputs were "
    "used, and nobody else can test guesses about those."
)
_DIGESTS = {
    "answers": "Responses or weights",
    "plan": "Plan, fixed beforehand",
    "canaries": "Records and test, fixed beforehand",
    "before": "Responses before",
    "after": "Responses after",
    "request": "The erased people's ids",
    "table": "Training table",
    "validation": "Validation table",
}


@dataclass(frozen=True)
class Statement:
    opening: str
    """Whether these people are gone."""
    findings: list[str]
    assumptions: list[str]
    terms: dict[str, str]


def statement(certificate: Certificate) -> Statement:
    return _STATEMENTS[certificate.test](certificate)


def digests(certificate: Certificate) -> dict[str, str]:
    return {_DIGESTS[name]: digest for name, digest in certificate.digests.items()}


def _opening(certificate: Certificate, whom: str, gone: str, why_not: str) -> str:
    if certificate.verdict in CLEARED:
        return f"The test shows that {whom} gone from the model, {gone}."
    if certificate.verdict in FAILED:
        return f"The test shows that {whom} not wholly gone from the model."
    return f"The test could not show whether {whom} gone from the model: {why_not}."


def _interval(certificate: Certificate) -> str:
    found = certificate.estimate
    if found is None or found.high is None or found.low == found.high:
        return ""
    return (
        f" (at most {found.high:z.0%})" if found.low is None else f" ({found.low:z.0%} to {found.high:z.0%})"
    )


_SURROGATE_REASONS = {
    "size": "its owner trained on another number of rows than the models that it was compared with",
    "people": "taken one at a time, at least one of them appears to be still in it",
    "unlike": "it is unlike the models that it was compared with",
    "between": "it lies between an honest model and a cheat's",
    "undecided": "the responses fit both an honest model and a cheat's",
    "uncalibrated": "it passed, but on a test whose error rate cannot be trusted",
    "coverage": "the work was done, but an owner who skipped some of the people could not be ruled out",
}


def _of_surrogates(certificate: Certificate) -> Statement:
    terms, counts = certificate.terms, certificate.counts
    eta, level, skips = terms["eta_tested"], terms["level"], terms["cheats"] != "work"
    lazy = f"did {eta:.0%} of the deletion" if eta else "did nothing"
    cheats = lazy + " or skipped a quarter of the people" * skips
    whom = "the erased record is" if counts["people"] == 1 else f"the {counts['people']:,} erased records are"
    if "rows" in counts:
        whom = f"the {counts['rows']:,} erased records of {people_count(counts['people'])} are"
    opening = _opening(
        certificate,
        whom if counts["people"] else "the erased records are",
        f"as far as it can see: it rules out an owner who {cheats}",
        _SURROGATE_REASONS.get(str(certificate.reason), ""),
    )
    if certificate.verdict in FAILED and not terms["calibrated"]:
        opening = "The model failed a test whose error rate cannot be trusted. Do not act on this alone."
    findings = [
        f"The model's responses to {counts['queries']:,} queries were compared with those of "
        f"{counts['surrogates']:,} models that were trained for this audit, and then unlearned honestly and "
        f"dishonestly. Another {counts['controls']:,} queries checked that it is like those models."
    ]
    if certificate.estimate is not None:
        findings.append(
            f"It responds most like a model that had {certificate.estimate.value:.0%} of the agreed "
            f"unlearning{_interval(certificate)}."
        )
    assumptions = [
        f"The owner used the study's data, training recipe and unlearning method ({terms['method']}). The "
        "verdict is withheld where the model visibly differs, but a small difference can be missed.",
        "The responses are the deployed model's own. An owner who recognises the queries and alters the "
        "responses to them can pass.",
        f"The test was fixed before the responses were seen. If it is calibrated, about {level:.0%} of "
        "honest owners, or fewer, are then accused, and as few of the tested cheats are cleared.",
        "An owner who kept only a few of the people, or only those whom the model barely remembers, can "
        "pass.",
        "The test is whether the agreed procedure was run. It does not show that the procedure removes every "
        "trace of the data.",
    ]
    test = f"An honest owner against one who {cheats}, at the level {level:g}"
    return Statement(opening, findings, assumptions, {"Study": str(terms["study"]), "Test": test})


_CANARY_REASONS = {
    "groups_differ": "the deleted and the control records are not alike",
    "reversed": "it favours the records that the owner was never given",
    "no_before": "it was not asked before the deletion",
    "other_model": "its responses do not resemble those from before the deletion",
    "not_visible": "they left no clear trace even before the deletion",
    "imprecise": "the test is too noisy",
}


def _of_canaries(certificate: Certificate) -> Statement:
    terms, pairs = certificate.terms, certificate.counts["pairs"]
    level, tolerance, tossed = terms["level"], terms["tolerance"], terms["design"] != "controls"
    opening = _opening(
        certificate,
        f"the {pairs:,} deleted test records are",
        f"as far as it can see: under {tolerance:.0%} of their trace remains",
        _CANARY_REASONS.get(str(certificate.reason), ""),
    )
    findings = [
        f"The model was asked about {pairs:,} pairs of like records (canaries). The owner had one of each "
        "pair and was to delete it, and was not given the other. A model that has forgotten favours "
        "neither."
    ]
    if certificate.estimate is not None:
        findings.append(
            f"Of the trace that was seen before the deletion, {certificate.estimate.value:.0%} "
            f"remains{_interval(certificate)}. Chance alone can take that below 0."
        )
    assumptions = [
        "The verdict speaks for the tested records. It holds for other people only if the owner cannot tell "
        "the two apart.",
        "It tests the model's responses. A filter that imitates a retrained model on every query can pass.",
        f"A model with no trace of the records is accused at most {level:.0%} of the time"
        + ("." if tossed else ", if the deleted and the control records are alike."),
    ]
    if terms["seeded"] and tossed:
        assumptions.append("The pairs were drawn from a chosen seed, so the owner may have worked them out.")
    test = f"{terms['design']} records, at the level {level:g}, with a tolerance of {tolerance:.0%}"
    return Statement(opening, findings, assumptions, {"Test": test.capitalize()})


_CHECK_REASONS = {
    "returned": "people who were erased earlier are back in its training table",
    "twins": "each of their rows equals one that is still in the training table under another id",
    "few_controls": "there are too few other rows to compare theirs with",
    "faint": "rows like theirs leave too little trace to measure, even when the model is trained on them",
    "person": "taken one at a time, at least one of them appears to be still in it",
    "unlike": "it is too unlike the models that its recipe gives",
    "imprecise": "their trace is too small beside the noise of training",
}


def _of_check(certificate: Certificate) -> Statement:
    terms, counts, verdict = certificate.terms, certificate.counts, certificate.verdict
    method, level, tolerance = terms["method"], terms["level"], terms["tolerance"]
    whom = "the erased person is" if counts["people"] == 1 else f"the {counts['people']:,} erased people are"
    gone = {
        "replay": "exactly: it answers as a model does that was trained without them",
        "references": f"as far as it can see: under {tolerance:.0%} of their trace remains",
    }
    opening = _opening(
        certificate, whom, gone.get(str(method), ""), _CHECK_REASONS.get(str(certificate.reason), "")
    )
    asked = f"The model was asked about {counts['queries']:,} rows, the {counts['rows']:,} erased among them."
    findings = []
    assumptions = [
        "It speaks of this model and this table. It does not look at backups, logs or other models."
    ]
    if "still" in counts:
        findings.append(f"The training table still has rows of {counts['still']:,} of them.")
    if "returned" in counts:
        findings.append(f"The training table has rows of {people_count(counts['returned'])} erased earlier.")
    if method == "table":
        findings.append("The model was not asked.")
    else:
        assumptions.append("The responses are the deployed model's own, and no filter altered them.")
    if method == "replay":
        same, other = ("without", "with") if verdict in CLEARED else ("with", "without")
        findings.append(
            f"{asked} Its recipe was then fitted again. To the precision of its replies, it matches the fit "
            f"{same} the erased rows, and not the fit {other} them."
        )
        assumptions.append(
            "Nothing in the recipe itself, such as a stored encoding, came from the erased rows."
        )
    elif method == "references" and certificate.estimate is not None:
        findings += [
            f"{asked} Its answers were compared with those of models that were fitted with and without those "
            "rows. A person's trace is the extra confidence that a model has in rows that it was trained on.",
            f"Of their trace, {certificate.estimate.value:.0%} remains{_interval(certificate)}. That is 0% "
            "for a model that never saw them and 100% for one that kept them all, but for chance.",
        ]
        low, high = certificate.estimate.low or 0, certificate.estimate.high or 0
        if low > 1 or high < 0:
            findings.append("With so few people the share is rough. Read it as all of the trace, or as none.")
        if certificate.reason == "imprecise" and high < float(str(tolerance)):
            findings.append(
                "That is under the tolerance, but a few people carry most of the trace. An owner who kept a "
                "third of the people could have looked the same."
            )
        assumptions += [
            "The model was trained on the table and not on the validation rows, and remembers roughly the "
            "same rows as its recipe does. The interval is widened where it visibly differs.",
            f"An honest owner is then accused at most about {level:.0%} of the time, and one who kept "
            f"{tolerance:.0%} of the trace is cleared as seldom.",
            "A model that kept only a few of the people, or only those whom it barely remembers, can pass.",
        ]
    if counts.get("twins") and certificate.reason != "twins":
        findings.append(
            f"{counts['twins']:,} of the erased rows equal a row of someone who stays. The model may still "
            "know those" + ", and they were left out of the estimate" * (method == "references") + "."
        )
    if counts["readmitted"]:
        findings.append(f"{people_count(counts['readmitted'])} erased earlier may be in the table again.")
    test = {
        "table": "The training table was searched for erased people",
        "replay": "A replay of the training",
        "references": f"Reference models, at the level {level:g}, with a tolerance of {tolerance:.0%}",
    }
    about = {"Name": str(terms["name"]), "Recipe": str(terms["recipe"]), "Test": test[str(method)]}
    return Statement(opening, findings, assumptions, about)


_STATEMENTS: dict[str, Callable[[Certificate], Statement]] = {
    "surrogates": _of_surrogates,
    "canaries": _of_canaries,
    "check": _of_check,
}
