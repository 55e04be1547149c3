"""A verdict against surrogates, in plain words."""

import shlex

from ..audit.auditors.choice import transcript_leak
from ..errors import abridge
from ..levels import LEVEL
from ..store.reader import Results
from ..verdict.surrogates.plan import CONTROL, AuditPlan, Choice
from ..verdict.surrogates.setup import Terms, open_setup
from ..verdict.surrogates.verify import Verdict
from .answers import cheat
from .terms import guessed_right, interval

ETA = "η is the share of the agreed unlearning work that an owner ran: 0 is none of it, and 1 is all."
CONTROLS_LEAK = (
    "A plan adds control queries, which check that the model is like the study's, and they leak too."
)
_CANARIES = "a canary audit (`unlearn-audit canary new`), which assumes nothing about the model"


def prospects(plan: AuditPlan) -> str:
    power = {row.eta: row for row in plan.power}
    return (
        f"With this plan an honest owner is cleared {power[1].consistent:.0%} of the time. "
        f"{cheat(plan.eta).capitalize()} is accused {power[plan.eta].dishonest:.0%} of the time, and cleared "
        f"{power[plan.eta].consistent:.0%} of the time."
    )


def plan_leak(results: Results, plan: AuditPlan) -> str:
    """What `verify` will find that the responses to all of the plan's queries expose."""
    setup, settings = open_setup(results, plan.terms(Terms())), results.record.settings
    found = transcript_leak(setup.cube, plan.method, setup.find(plan.ids), settings.audit, settings.seed)
    leak = found.summary().iloc[0]
    named = f"expose {leak['significant']:,}" if leak["significant"] else "are not shown to expose anyone"
    return (
        f"{CONTROLS_LEAK if plan.having(CONTROL) else ''} The answers to all {len(plan.queries):,} queries "
        f"give a mean advantage of {leak['advantage']:z.3f} (95% interval {interval(leak, 'advantage')}), "
        f"and {named}. Treat them as personal data."
        + " Leaving the controls unanswered leaks less, but the verdict is then uncalibrated."
        * bool(plan.having(CONTROL))
    ).strip()


def plan_command(study: str, terms: Terms, choice: Choice) -> str:
    options = {
        "--method": terms.method,
        "--eta": None if terms.eta is None else f"{terms.eta:g}",
        "--train-size": terms.train_size,
        "--queries": choice.queries and choice.queries.name,
        "--protocol": choice.protocol,
        "--budget": choice.budget,
        "--out": "plan.json",
    }
    words = [str(word) for option in options.items() if option[1] for word in option]
    return shlex.join(["unlearn-audit", "plan", study, *["--other-data"] * bool(terms.other_data), *words])


def explain(verdict: Verdict) -> list[str]:
    """What was found, then how sure that is."""
    name = verdict.verdict.capitalize() + ("" if verdict.calibrated else " (uncalibrated)")
    if verdict.reason == "size":
        return [f"{name}: the owner trained on another number of samples than the study's models did."]
    evidence = [] if verdict.unlike_surrogates else [_tests(verdict), *_estimate(verdict)]
    return [f"{name}: {_outcome(verdict)}", *evidence, _fit(verdict), *_people(verdict)]


def _outcome(verdict: Verdict) -> str:
    if verdict.verdict == "dishonest":
        idle = " It looks most like one that did nothing." if verdict.eta == 0 else ""
        return f"the model was not unlearned as agreed.{idle}"
    if verdict.verdict == "consistent":
        return f"the model responds like one that was unlearned as agreed, and not like {_owner(verdict)}."
    if verdict.reason == "people":
        count = len(verdict.people)
        who = "1 forgotten person appears" if count == 1 else f"{count:,} forgotten people appear"
        return f"the owner is not cleared, because {who} to be still in the model."
    if verdict.reason == "unlike":
        return "the model is unlike the study's models, so they can neither clear nor accuse it."
    if verdict.reason == "between":
        return f"the model lies between an honest one and {_owner(verdict)}."
    return f"these responses cannot tell an honest model from {_owner(verdict)}."


def _owner(verdict: Verdict) -> str:
    eta = verdict.eta_tested
    return f"one that had {eta:.0%} of the unlearning work (η = {eta:g})" if eta else "one that did nothing"


def _tests(verdict: Verdict) -> str:
    def result(p: float) -> str:
        return f"is {'' if p <= verdict.level else 'not '}ruled out (p = {p:.3g})"

    others = [f"{eta:g}" for eta in verdict.rules_out if eta != verdict.eta_tested]
    rejected = verdict.p_dishonest <= verdict.level
    sign = "≤" if verdict.eta_tested and rejected else "="
    return (
        f"At the level {verdict.level:g}, honest unlearning {result(verdict.p_honest)}, and η "
        f"{sign} {verdict.eta_tested:g} {result(verdict.p_dishonest)}."
    ) + (f" {'Also ruled' if rejected else 'Ruled'} out: η = {', '.join(others)}." if others else "")


def _estimate(verdict: Verdict) -> list[str]:
    if verdict.eta is None:
        return []
    start = f"The responses are most like η = {verdict.eta:g}"
    if verdict.eta_low is None:
        return [
            f"{start}, and η is at most {verdict.eta_high:g}. The study has no lazier owner to compare with."
        ]
    if verdict.eta_low == verdict.eta_high:
        return [f"{start}."]
    return [
        f"{start}. It lies from {verdict.eta_low:g} to {verdict.eta_high:g}, each bound with "
        f"{1 - verdict.level:.0%} confidence."
    ]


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
        f"For {len(verdict.people):,} of the {asked:,} forgotten people asked about, the model is more "
        f"confident than honest ones are: {named}. These p-values allow for the number of people."
    ]


def exposure(verdict: Verdict, by_id: bool = True) -> list[str]:
    """What the audit's responses reveal about the people who stay in the training set."""
    leak = verdict.leak
    mean = (
        f"Over the {leak.secrets:,} memberships tested, the same responses give the {leak.auditor} auditor a "
        f"mean advantage of {leak.advantage:z.3f} ({leak.advantage_low:z.3f} to {leak.advantage_high:z.3f}) "
        f"in guessing who is in the training set. That is guessing right {guessed_right(leak.advantage)} of "
        "the time, where a coin gets 50%."
    )
    if not leak.significant and not verdict.healthy:
        return ["The study failed its health check, so it cannot say what these responses reveal."]
    if not leak.significant:
        return [
            mean,
            f"No single one stands out (q < {LEVEL}). That means not detected; it does not mean safe.",
        ]
    named = abridge(f"{each.sample} ({each.advantage:.2f})" for each in leak.exposed[:5])
    who = f", most of all {named}" * by_id
    return [mean, f"{leak.significant:,} of them leak more than chance explains (q < {LEVEL}){who}."]


def assumptions(verdict: Verdict) -> list[str]:
    return [
        "The model is compared with models trained for this audit, so the owner must have used the same "
        f"data, training recipe and unlearning method ({verdict.method}). The fit check withholds the "
        "verdict where they visibly differ; it can miss a small difference.",
        "The responses are the deployed model's own. An owner who recognises the queries and alters the "
        "responses to them can pass.",
        f"The queries and the test were fixed before the responses were seen. Then about {verdict.level:.0%} "
        "of honest owners, or fewer, are accused, and as few of the tested dishonest ones are cleared.",
        "An owner who left out only some of the people is caught only if they leave a strong trace: one "
        "that is larger than the variation between honest models.",
        "The test is whether the agreed procedure was run. It does not show that the procedure removes "
        "every trace of the data.",
    ]


def next_steps(verdict: Verdict) -> list[str]:
    """The most pressing first."""
    if verdict.verdict == "consistent":
        steps = ["Keep the plan and the responses with this verdict, and audit again when the model changes."]
    elif verdict.verdict == "dishonest" or verdict.people:
        steps = ["Ask the owner to check the deletion and run it again, then audit with a new plan."]
    else:
        steps = {
            "size": ["Run the study again with models of the owner's size, and make a new plan."],
            "unlike": [
                "Check the ids, and that each response is on the stated scale. If they are right, give the "
                f"study the owner's real data and recipe, or run {_CANARIES}."
            ],
            "between": ["Ask the owner whether the unlearning ran to its end, then audit with a new plan."],
        }.get(str(verdict.reason), [f"Make a new plan with more queries or a lower η, or run {_CANARIES}."])
    if not verdict.healthy:
        steps.insert(0, "Do not act on this verdict: first mend the study, which failed its health check.")
    elif not verdict.calibrated and verdict.verdict != "inconclusive":
        steps.insert(
            0, "Do not act on this verdict alone: first remove the causes that make it uncalibrated."
        )
    if verdict.leak.significant or verdict.leak.advantage_low > 0:
        steps.append("Treat the responses as personal data: they reveal something about who was trained on.")
    return steps
