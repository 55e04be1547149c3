"""A verdict against surrogates, in plain words."""

from ..assessment.audit import Cheat
from ..errors import abridge
from ..levels import LEVEL
from ..study.unlearning import COVERED
from ..verdict.certificate import Estimate
from ..verdict.surrogates.leak import Leak, Seen
from ..verdict.surrogates.plan import AuditPlan, Choice, see_skipping
from ..verdict.surrogates.setup import Terms
from ..verdict.surrogates.verify import Verdict
from .answers import cheat, command
from .certificate import REASONS, work_done
from .terms import interval

_CANARIES = "a canary audit (`unlearn-audit canary new`), which assumes nothing about the model"


def prospects(plan: AuditPlan, who: Cheat) -> str:
    return (
        f"With this plan an honest owner is cleared {plan.cleared:.0%} of the time, and {cheat(who)} is "
        f"accused {plan.at(plan.eta).dishonest:.0%} of the time."
    )


def wrongly_cleared(plan: AuditPlan, who: Cheat) -> str:
    said = f"{cheat(who).capitalize()} is cleared {plan.at(plan.eta).consistent:.0%} of the time"
    if plan.cleared_if_skipping is None or who == Cheat(COVERED, True):
        return f"{said}."
    return f"{said}, and one who skips a quarter of the people {plan.cleared_if_skipping:.0%}."


def _gain(seen: Seen) -> str:
    named = f"{seen.significant:,} found" if seen.significant else "nobody found"
    return f"{seen.advantage:z.3f} ({interval(vars(seen), 'advantage')}; {named})"


def runner_and_reader(leak: Leak) -> str:
    """Of a whole plan, controls included."""
    return (
        "Whoever runs the audit sees the responses to all of these queries, and gains a mean advantage of "
        f"{_gain(leak)} in guessing who is in the training set, where 0 is a coin toss and 1 is certainty. "
        f"The reader of its certificate gains {_gain(leak.reader)}."
    )


def plan_command(study: str, terms: Terms, choice: Choice) -> str:
    options = {
        "--other-data": terms.other_data,
        "--method": terms.method,
        "--eta": None if terms.eta is None else f"{terms.eta:g}",
        "--train-size": terms.train_size,
        "--level": None if terms.level in (None, LEVEL) else f"{terms.level:g}",
        "--cheats": terms.cheats,
        "--queries": getattr(choice.queries, "name", None),
        "--protocol": choice.protocol,
        "--budget": choice.budget,
        "--out": "plan.json",
    }
    return command("plan", study, options=options)


def explain(verdict: Verdict) -> list[str]:
    """What was found, then how sure that is."""
    eta = verdict.eta_tested
    lazy = f"one that had {eta:.0%} of the unlearning work (η = {eta:g})" if eta else "one that did nothing"
    nor = "" if verdict.cheats == "work" else ", nor like one that skipped a quarter of the people"
    outcome = {
        "dishonest": "the model was not unlearned as agreed",
        "consistent": f"the model responds like one that was unlearned as agreed, and not like {lazy}{nor}",
        "people": "the owner is not cleared, because a forgotten person appears to be still in the model",
    }.get(verdict.reason or verdict.verdict) or REASONS[str(verdict.reason)]
    said = [f"{verdict.verdict.capitalize()}{'' if verdict.calibrated else ' (uncalibrated)'}: {outcome}."]
    if verdict.reason == "size":
        return said
    if verdict.eta is not None:
        said.append(work_done(Estimate(value=verdict.eta, low=verdict.eta_low, high=verdict.eta_high)))
    return [
        *said,
        *([] if verdict.unlike_surrogates else [_tests(verdict)]),
        _fit(verdict),
        *_people(verdict),
    ]


def _tests(verdict: Verdict) -> str:
    def result(p: float) -> str:
        return f"is {'' if p <= verdict.level else 'not '}ruled out (p = {p:.3g})"

    sign = "=" if not verdict.eta_tested else "≤" if verdict.eta_tested < 1 else "≥"
    said = (
        f"At the level {verdict.level:g}, honest unlearning {result(verdict.p_honest)}, and η {sign} "
        f"{verdict.eta_tested:g} {result(verdict.p_dishonest)}."
    )
    if verdict.p_skipping is None:
        return said
    return f"{said} Skipping a quarter of the people {result(verdict.p_skipping)}."


def _fit(verdict: Verdict) -> str:
    p = f"fit p = {verdict.fit_p:.3g}, {verdict.controls:,} controls"
    if not verdict.unlike_surrogates:
        return f"As a whole, the responses are not found to differ from those of the study's models ({p})."
    if verdict.fit_p > verdict.level:
        return "As a whole, the responses lie far outside those of all the study's models."
    but = " The other responses do fit, so the finding about these people stands." if verdict.people else ""
    return f"As a whole, the responses do not fit the study's models that they would have to ({p}).{but}"


def _people(verdict: Verdict) -> list[str]:
    if not (asked := len(verdict.p_by_person)):
        return []
    if not verdict.people:
        return [
            f"Taken one at a time, none of the {asked:,} forgotten people asked about stands out. That test "
            "sees only a strong trace."
        ]
    named = abridge(f"{person.sample} (p = {person.p:.3g})" for person in verdict.people)
    return [
        f"For {len(verdict.people):,} of the {asked:,} forgotten people asked about, the model fits "
        f"them better than honest ones do: {named}. These p-values allow for the number of people."
    ]


def exposure(verdict: Verdict) -> list[str]:
    """What the audit reveals about the people who stay in the training set."""
    leak = verdict.leak
    if not leak.significant and not verdict.healthy:
        return ["The study failed its health check, so it cannot say what these responses reveal."]
    if not leak.significant:
        return [runner_and_reader(leak), "That nobody was found does not mean that everyone is safe."]
    named = abridge(f"{each.sample} ({each.advantage:.2f})" for each in leak.exposed[:5])
    return [runner_and_reader(leak), f"Those found leak more than chance explains, most of all {named}."]


def details_leak(verdict: Verdict) -> str:
    start, leak = "These details tell about the people who stay in the training set.", verdict.leak
    if not verdict.healthy:
        return f"{start} How much is not known."
    return (
        f"{start} The responses behind them give a mean advantage of {_gain(leak.details or leak)} in "
        f"guessing who that is, against {_gain(leak.reader)} for the certificate alone."
    )


def next_steps(verdict: Verdict) -> list[str]:
    """The most pressing first."""
    skipping = f"{see_skipping(verdict.method)} To test only that the work was done, use --cheats work."
    step = {
        "consistent": f"Hand over the certificate (--report){', delete the plan,' if verdict.plan else ''} "
        "and audit again when the model changes.",
        "dishonest": "Ask the owner to check the deletion and run it again, then audit with new queries.",
        "size": "Run the study again with models of the owner's size, and make a new plan.",
        "unlike": "Check the ids, and that each response is on the stated scale. If they are right, give the "
        f"study the owner's real data and recipe, or run {_CANARIES}.",
        "uncalibrated": "Remove the cause that the warnings name, and verify again.",
        "coverage": "Give the study an owner who skips people, as the warning says, and verify again."
        if verdict.p_skipping is None
        else skipping,
        "between": "Ask the owner whether the unlearning ran to its end, then audit with a new plan.",
        "undecided": f"Make a new plan with more queries or a lower η, or run {_CANARIES}.",
    }
    steps = [step["dishonest" if verdict.reason == "people" else verdict.reason or verdict.verdict]]
    if not verdict.healthy:
        steps.insert(0, "Do not act on this verdict: first mend the study, which failed its health check.")
    elif not verdict.calibrated and verdict.verdict != "inconclusive":
        steps.insert(0, "Do not act on this verdict alone: first remove what makes it uncalibrated.")
    if verdict.leak.significant or verdict.leak.advantage_low > 0:
        steps.append("Treat the responses as personal data: they reveal something about who was trained on.")
    return steps
