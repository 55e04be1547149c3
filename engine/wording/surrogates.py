"""The findings of a surrogate or imported study, in plain words."""

from ..assessment.audit import Audit, Cheat, Grade, assess_audit
from ..assessment.exposure import Exposure, assess_exposure
from ..audit.auditors.choice import AUDITORS
from ..audit.defence.guarantees import guarantee
from ..levels import LEVEL
from ..reading.view import View
from ..store.reader import Results
from .answers import CAN_IT_TELL, GRADES, UNRELIABLE, WHOM, Answer, cheat
from .terms import asked, counted, error_range, guessed_right, method_name, rate, span


def answers(results: Results, view: View) -> list[Answer]:
    return [accuracy(results, view), _exposed(results, view, assess_exposure(results, view))]


def accuracy(results: Results, view: View) -> Answer:
    audit = assess_audit(results, view)
    if audit is None:
        return Answer(CAN_IT_TELL, "That was not measured: no cheat in the study answered these queries.")
    who, caveats = cheat(audit.cheat).capitalize(), [_skipping(audit)]
    lead = (
        f"{who} passes{' the best audit' * results.kind.exact} {rate(audit.passes)} of the time, and an "
        f"honest owner is accused {rate(audit.accused)} of the time."
    )
    error = (
        f"With {asked(view)}, the audit error is {error_range(audit.error)}. It is the sum of both kinds of "
        "mistake: 0 is perfect, and 1 is guessing."
    )
    if plan := audit.verdict:
        lead = (
            f"{who} is accused {plan.at(plan.eta).dishonest:.0%} of the time, and an honest "
            f"one is cleared {plan.cleared:.0%} of the time."
        )
        error = (
            "A verdict uses the full-size reference models. The curve and the audit error are of the "
            f"smaller surrogates. {error}"
        )
        if audit.cheat.eta and (idle := next((row for row in plan.power if row.eta == 0), None)):
            lazy = cheat(Cheat(0, audit.cheat.of_people)).capitalize()
            caveats.insert(0, f"{lazy} is accused {idle.dishonest:.0%} of the time.")
    details = [
        error,
        *(
            f"Against {cheat(other)}, it is {error_range(each)}."
            for other, each in audit.other_cheats.items()
        ),
        audit.skipping
        and "Against an owner who skips a quarter of the people, with queries about all of them, it is "
        f"{error_range(audit.skipping)}.",
        f"The owner unlearns by {method_name(str(view.method))}." if results.kind.trains else None,
    ]
    if results.record.warnings_about([str(view.method)]):
        caveats.append("The unlearning itself did not go as intended: see the warnings.")
    return Answer.of(CAN_IT_TELL, f"{GRADES[audit.grade]} {lead}", caveats, details)


def _skipping(audit: Audit) -> str | None:
    """Only where the lead would reassure."""
    if audit.grade > Grade.POOR:
        return None
    if not audit.skipping_measured:
        return "Whether an owner who skips some of the people can be seen was not measured."
    if audit.skipping is None or (grade := Grade.of(audit.skipping)) <= Grade.FAIR:
        return None
    seen = "cannot" if grade == Grade.GUESSING else "can hardly"
    return f"But an owner who skips a quarter of the people {seen} be seen."


def _exposed(results: Results, view: View, found: Exposure) -> Answer:
    facts, settings, defence = results.record.facts, results.record.settings, []
    if settings.defence.active or settings.private_stages:
        method, budget = str(view.method), facts.defence_budget or 1
        promise = guarantee(settings.root, method, facts.secret_kind, settings.defence, budget)
        defence = [facts.defence, promise.statement]
    tested = f"the {counted(found.tested, facts.secret_kind)} tested"
    lead = {
        "unmeasured": "That could not be measured. The study's warnings say why.",
        "named": _named(results, found, tested),
        "diffuse": f"The answers leak a little about {tested}, but too little about any one to name it.",
        "unreliable": UNRELIABLE,
        "undetected": f"No leak was detected in these answers about {tested}. That does not show that they "
        "are safe.",
    }[found.extent]
    if found.extent in ("unmeasured", "unreliable"):
        return Answer.of(WHOM, lead, defence)
    more = (
        f"exposes {found.named_directly:,}"
        if found.named_directly > found.named
        else "learns more, on average"
    )
    caveats = [
        *defence,
        f"Someone who may ask about each one directly {more}." if found.worse_directly else None,
        f"Another {found.untested:,} retained samples were not tested." if found.untested else None,
    ]
    meaning = (
        f"means guessing right {guessed_right(found.mean.value)} of the time"
        if found.mean.low > 0
        else "chance can explain"
    )
    details = [
        f"The mean advantage is {span(found.mean)}, which {meaning}."
        if found.mean.low > 0 or not facts.failed_checks
        else None,
        f"About {LEVEL:.0%} of those who count as exposed may be false alarms." if found.named else None,
        found.direct
        and f"Asking about each {facts.secret_kind} directly gives a mean advantage of {span(found.direct)}.",
        _auditor(results, view, found),
        _who_was_tested(results, found),
    ]
    return Answer.of(WHOM, lead, caveats, details)


def _named(results: Results, found: Exposure, tested: str) -> str:
    facts = results.record.facts
    guess = f"an auditor guesses right {guessed_right(found.worst)} of the time"
    if facts.secrets == 1:
        secret = "holds" if facts.secret_kind == "property" else "was trained on"
        return f"The answers reveal whether the {facts.secret_kind} {secret}: {guess}."
    return f"{found.named:,} of {tested}. For the most exposed, {guess}, where a coin gets 50%."


def _auditor(results: Results, view: View, found: Exposure) -> str:
    name, models = found.auditor, results.record.facts.models
    said = f"These figures are for the {name} auditor with {models:,} surrogate models"
    said += f". It {AUDITORS[name].about}." if name in AUDITORS and AUDITORS[name].about else "."
    if (sets := results.record.settings.audit.repeats) > 1 and view.protocol in ("random", "target"):
        said += f" They are means over {sets:,} sets of queries, and one set alone may expose fewer."
    return said


def _who_was_tested(results: Results, found: Exposure) -> str | None:
    """None for an import, whose training sets may hold any number of samples that are no secret."""
    facts, share = results.record.facts, results.record.settings.share
    if share is None or facts.train_size is None or facts.secret_kind == "property":
        return None
    if found.untested:
        return (
            f"train.share = {share:g} keeps the untested samples in every surrogate. So this auditor knows "
            "nearly all the other members, and learns far more than one who knows none."
        )
    everyone = ", which is everyone retained," if facts.secret_kind == "sample" else ""
    return (
        f"The study tests {counted(facts.secrets, facts.secret_kind)}{everyone} against an auditor who "
        "knows who might be in the training set, but no other member for certain. One who knows nearly "
        "all the others can learn more."
    )
