"""A certificate in plain words. They are made from the certificate alone, so they can tell no more."""

from dataclasses import dataclass

from ..data.id_lists import people_count
from ..verdict.certificate import CLEARED, FAILED, Certificate, Estimate

RUNNER = (
    "Whoever ran this audit saw the model's responses, which can reveal who is in its training set. This "
    "page holds none of them, so you cannot repeat the test from it: you must trust that runner."
)
KEYED = (
    "An HMAC is a digest under a key that stays with whoever ran the audit. They can show which inputs were "
    "used, and nobody else can test guesses about those."
)
DIGESTS = {
    "answers": "Responses or weights",
    "plan": "Plan, fixed beforehand",
    "canaries": "Records and test, fixed beforehand",
    "before": "Responses before",
    "after": "Responses after",
    "request": "The erased people's ids",
    "table": "Training table",
    "validation": "Validation table",
}
REASONS = {
    **dict.fromkeys(
        ("person", "people"), "taken one at a time, at least one of them appears to be still in it"
    ),
    "unlike": "the model is too unlike those that it was compared with",
    "imprecise": "their trace is too small beside the noise of the test",
    "size": "the model was trained on another number of rows than those that it was compared with",
    "between": "the model lies between an honest one and a cheat's",
    "undecided": "the responses fit both an honest model and a cheat's",
    "uncalibrated": "the model passed, but on a test whose error rate cannot be trusted",
    "coverage": "the work was done, but an owner who skipped some of the people could not be ruled out",
    "groups_differ": "the deleted and the control records are not alike",
    "reversed": "it has told the two records of a pair apart, but not in favour of the deleted one",
    "no_before": "it was not asked before the deletion, so nothing shows that a trace could have been seen",
    "other_model": "its responses do not resemble the earlier ones, and a broken model shows no trace either",
    "not_visible": "they left no clear trace even before the deletion",
    "returned": "people who were erased earlier are back in its training table",
    "twins": "each of their rows equals one that is still in the training table under another id",
    "few_controls": "there are too few other rows to compare theirs with",
    "faint": "rows like theirs leave too little trace to measure, even when the model is trained on them",
}
"""Why a verdict is inconclusive."""
DESIGNS = {
    "natural": "Natural canaries must be rows that the owner does not hold. If it holds them, the partners "
    "stay in its model, and the audit can clear nobody.",
    "marked": "Marked canaries are real rows with a few cells changed and a random label, or made-up texts. "
    "An owner who looks for them can pick some out.",
    "controls": "No coins were tossed, so the test assumes that deleted and control records are alike, and "
    "that the owner never had the controls. Only differences in the files' columns can be checked.",
}
SEEDED = "The pairs were drawn from a chosen seed (--seed), so anyone who guesses it can work them out."
_OWN = (
    "The responses are the deployed model's own. A filter that recognises the queries, and imitates an "
    "honest model on them, can pass."
)
_FEW = "An owner who kept only a few of the people, or only those whom the model barely remembers, can pass."


@dataclass(frozen=True)
class Statement:
    opening: str
    """Whether these people are gone."""
    findings: list[str]
    assumptions: list[str]
    terms: dict[str, str]


def statement(certificate: Certificate) -> Statement:
    of_test = {"surrogates": _of_surrogates, "canaries": _of_canaries, "check": _of_check}
    return of_test[certificate.test](certificate)


def _opening(certificate: Certificate, whom: str, how: str | None = None) -> str:
    if certificate.verdict in CLEARED:
        how = (
            how or f"as far as it can see: under {certificate.terms['tolerance']:.0%} of their trace remains"
        )
        return f"The test shows that {whom} gone from the model, {how}."
    if certificate.verdict in FAILED:
        return f"The test shows that {whom} not wholly gone from the model."
    return f"The test could not show whether {whom} gone from the model: {REASONS[str(certificate.reason)]}."


def _interval(found: Estimate) -> str:
    if found.high is None or found.low == found.high:
        return ""
    start = "at most" if found.low is None else f"{found.low:z.0%} to"
    return f" ({start} {found.high:z.0%})"


def work_done(found: Estimate) -> str:
    share = f"{found.value:.0%} of the agreed unlearning{_interval(found)}"
    return f"It responds most like a model that had {share}."


def _remains(found: Estimate) -> str:
    """A share outside 0 to 100% is given as it is, because clipping would make it look surer."""
    return (
        f"Of their trace, {found.value:.0%} remains{_interval(found)}. That is 0% for a model that never saw "
        "them and 100% for one that kept them all, but chance can take it beyond either."
    )


def _of_surrogates(certificate: Certificate) -> Statement:
    terms, counts = certificate.terms, certificate.counts
    eta, level, skips = terms["eta_tested"], terms["level"], terms["cheats"] != "work"
    lazy = f"did {eta:.0%} of the deletion" if eta else "did nothing"
    cheats = lazy + " or skipped a quarter of the people" * skips
    whom = {0: "the erased records are", 1: "the erased record is"}.get(
        counts["people"], f"the {counts['people']:,} erased records are"
    )
    if "rows" in counts:
        whom = f"the {counts['rows']:,} erased records of {people_count(counts['people'])} are"
    opening = _opening(certificate, whom, f"as far as it can see: it rules out an owner who {cheats}")
    if certificate.verdict in FAILED and not terms["calibrated"]:
        opening = "The model failed a test whose error rate cannot be trusted. Do not act on this alone."
    findings = [
        f"The model's responses to {counts['queries']:,} queries were compared with those of "
        f"{counts['surrogates']:,} models that were trained for this audit, and then unlearned honestly and "
        f"dishonestly. Another {counts['controls']:,} queries checked that it is like those models.",
        *([work_done(certificate.estimate)] if certificate.estimate else []),
    ]
    assumptions = [
        f"The owner used the study's data, training recipe and unlearning method ({terms['method']}). The "
        "verdict is withheld where the model visibly differs, but a small difference can be missed.",
        _OWN,
        f"The test was fixed before the responses were seen. If it is calibrated, about {level:.0%} of "
        "honest owners, or fewer, are then accused, and as few of the tested cheats are cleared.",
        _FEW,
        "The test is whether the agreed procedure was run. It does not show that the procedure removes every "
        "trace of the data.",
    ]
    test = f"An honest owner against one who {cheats}, at the level {level:g}"
    return Statement(opening, findings, assumptions, {"Study": str(terms["study"]), "Test": test})


def _of_canaries(certificate: Certificate) -> Statement:
    terms, pairs, cleared = certificate.terms, certificate.counts["pairs"], certificate.verdict in CLEARED
    level, tolerance, design = (
        float(str(terms["level"])),
        float(str(terms["tolerance"])),
        str(terms["design"]),
    )
    findings = [
        f"The model was asked about {pairs:,} pairs of like records (canaries). The owner had one of each "
        "pair and was to delete it, and was not given the other. The deleted records' trace is how much the "
        "model favoured them over the others before the deletion."
    ]
    if found := certificate.estimate:
        findings.append(_remains(found))
        if (found.high or 0) < 0:
            findings.append("Here the model leans the other way by more than chance explains.")
        if cleared and (found.high or 0) >= tolerance:
            findings.append("The verdict's test is one-sided, so this two-sided interval reaches further.")
    if cleared and not terms["near_copies"]:
        findings.append(
            "These canaries are from a release that asked no near copies, so a filter on just the deleted "
            "records would not be seen. New canaries test for that."
        )
    assumptions = [
        "The verdict speaks for the tested records. It holds for other people only if the owner cannot tell "
        "the two apart.",
        _OWN,
        DESIGNS[design],
        f"A model with no trace of the records is then accused at most {100 * level:g}% of the time. "
        "Clearing is approximate, and does not show that nothing remains.",
        *[SEEDED] * (bool(terms["seeded"]) and design != "controls"),
    ]
    test = f"{design.capitalize()} records, at the level {level:g}, with a tolerance of {tolerance:.0%}"
    opening = _opening(certificate, f"the {pairs:,} deleted test records are")
    return Statement(opening, findings, assumptions, {"Test": test})


def _of_check(certificate: Certificate) -> Statement:
    terms, counts, found = certificate.terms, certificate.counts, certificate.estimate
    method, level, tolerance = str(terms["method"]), terms["level"], float(str(terms["tolerance"]))
    whom = "the erased person is" if counts["people"] == 1 else f"the {counts['people']:,} erased people are"
    exactly = "exactly: it answers as a model does that was trained without them"
    asked = f"The model was asked about {counts['queries']:,} rows, the {counts['rows']:,} erased among them."
    findings = []
    assumptions = [
        "It speaks of this model and this table. It does not look at backups, logs or other models.",
        *[_OWN] * (method != "table"),
    ]
    if "still" in counts:
        findings.append(f"The training table still has rows of {counts['still']:,} of them.")
    if "returned" in counts:
        findings.append(f"The training table has rows of {people_count(counts['returned'])} erased earlier.")
    if method == "table":
        findings.append("The model was not asked.")
    elif method == "replay":
        same, other = ("without", "with") if certificate.verdict in CLEARED else ("with", "without")
        findings.append(
            f"{asked} Its recipe was then fitted again. To the precision of its replies, it matches the fit "
            f"{same} the erased rows, and not the fit {other} them."
        )
        assumptions.append("Nothing in the recipe, such as a stored encoding, came from the erased rows.")
    elif found:
        findings += [
            f"{asked} Its answers were compared with those of models that were fitted with and without those "
            "rows. A person's trace is the extra confidence that a model has in rows that it was trained on.",
            _remains(found),
        ]
        if (found.low or 0) > 1 or (found.high or 0) < 0:
            findings.append("With so few people the share is rough. Read it as all of the trace, or as none.")
        if certificate.reason == "imprecise" and (found.high or 0) < tolerance:
            findings.append(
                "That is under the tolerance, but a few people carry most of the trace. An owner who kept a "
                "third of the people could have looked the same."
            )
        assumptions += [
            "The model was trained on the table and not on the validation rows, and remembers roughly the "
            "same rows as its recipe does. The interval is widened where it visibly differs.",
            f"An honest owner is then accused at most about {level:.0%} of the time, and one who kept "
            f"{tolerance:.0%} of the trace is cleared as seldom.",
            _FEW,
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
    about = {"Name": str(terms["name"]), "Recipe": str(terms["recipe"]), "Test": test[method]}
    opening = _opening(certificate, whom, exactly if method == "replay" else None)
    return Statement(opening, findings, assumptions, about)
