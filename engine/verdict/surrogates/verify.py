"""The verdict on one deployed model's responses, and what those responses leak."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np

from ...arrays import Ints
from ...errors import UserError, abridge
from ...store.reader import Results
from ..certificate import Certificate, Estimate
from ..responses import Responses, Source, read_responses, responses_table
from .caveats import calibration_problems, caveats
from .decision import Decisions
from .leak import Leak, measure_leak
from .plan import CONTROL, PERSON, AuditPlan
from .setup import A_PROBE, AuditSetup, Terms, listed_probes, open_setup

NO_PLAN = (
    "No plan was given. The p-values hold only if the queries, η and level were fixed before the responses "
    "were seen, and the queries were not picked by how they score on these surrogates."
)
Reason = Literal["size", "people", "unlike", "between", "undecided", "uncalibrated", "coverage"]


@dataclass(frozen=True)
class Person:
    """A forgotten record, by the most telling of the queries about it."""

    sample: str
    p: float
    """It allows for the number of people."""
    excess: float
    """How far the response lies above honest surrogates', in their standard deviations."""


@dataclass(frozen=True)
class Verdict:
    verdict: str
    """`dishonest`, `consistent` or `inconclusive`."""
    p_honest: float
    p_dishonest: float
    """Against `eta_tested`."""
    p_skipping: float | None
    """Against an owner who skips a quarter of the people. None if the study has no such owner."""
    cheats: str
    rules_out: list[float]
    eta: float | None
    """The estimate, within the study's range of η."""
    calibrated: bool
    eta_low: float | None
    eta_high: float | None
    eta_tested: float
    p_by_eta: list[dict[str, float]]
    unlike_surrogates: bool
    method: str
    level: float
    queries: int
    """Those that the score rests on."""
    surrogates: int
    """Those that the model was ranked among."""
    auditor: str
    plan: str | None
    """The hash of the plan that was followed."""
    fit_p: float
    controls: int
    healthy: bool
    """The study passed its health check."""
    reason: Reason | None
    """Why it is inconclusive."""
    people: list[Person]
    """Those who appear to be still in the model."""
    p_by_person: list[Person]
    """Everyone who was asked about, unless the model cannot be compared with the surrogates."""
    leak: Leak
    warnings: list[str]

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def certificate(self, results: Results, model: str, about: str | None, answers: str) -> Certificate:
        """`answers` is the digest of the responses or weights."""
        found = None if self.eta is None else Estimate(value=self.eta, low=self.eta_low, high=self.eta_high)
        terms = ("method", "eta_tested", "level", "cheats", "calibrated")
        return Certificate(
            test="surrogates",
            task=results.record.task.name,
            verdict=self.verdict,
            reason=self.reason,
            model=model,
            about=about,
            estimate=found,
            terms={name: getattr(self, name) for name in terms}
            | {"study": f"{results.name}, made {results.record.created}"},
            counts={"people": results.record.facts.forgotten_people}
            | ({"rows": results.record.facts.forget} if results.record.facts.person_of else {})
            | {name: getattr(self, name) for name in ("queries", "controls", "surrogates")},
            warnings=self.warnings,
            digests={"answers": answers} | ({"plan": f"SHA-256 {self.plan}"} if self.plan else {}),
        )


def verify_responses(
    results: Results, source: Source, terms: Terms, plan: AuditPlan | None = None, scale: str | None = None
) -> Verdict:
    setup, table = agreed_setup(results, terms, plan), responses_table(source)
    cube, written = setup.cube, {query.sample: query.label or "" for query in plan.queries} if plan else {}
    ids, labels = cube.probes.ids, np.array([written.get(sample, "") for sample in cube.probes.ids])
    responses = read_responses(table, ids, A_PROBE, cube.task, scale, cube.at(setup.method, 1), labels)
    asked = responses.queries
    if plan is not None:
        optional = setup.find(plan.having(CONTROL))
        _require(setup, asked, setup.find(plan.ids), optional, table.name, "the plan")
    elif (listed := listed_probes(results, setup)) is not None and np.isin(asked, listed).all():
        _require(setup, asked, listed, listed[:0], table.name, "the study's audit.queries")
    return judge(
        results, setup, responses, plan, plan.designed_on if plan else setup.designed_on(asked, table)
    )


def agreed_setup(results: Results, terms: Terms, plan: AuditPlan | None) -> AuditSetup:
    if plan is None:
        return open_setup(results, terms)
    facts, agreed = results.record.facts, plan.terms(terms)
    if plan.study == results.name or (plan.method in facts.methods and plan.eta in (0, *facts.etas)):
        setup = open_setup(results, agreed, plan.surrogates)
        if plan.surrogates == setup.digest and (setup.find(plan.ids) >= 0).all():
            return setup
    raise UserError(
        f"The plan was made from other surrogates than those of {results.name!r}. Use the results file "
        f"of the study {plan.study!r}, as it was then."
    )


def _require(setup: AuditSetup, given: Ints, agreed: Ints, optional: Ints, file: str, source: str) -> None:
    ids, needed = setup.cube.probes.ids, np.setdiff1d(agreed, optional)
    if len(missing := np.setdiff1d(needed, given)):
        raise UserError(
            f"{file} is missing {len(missing):,} of the {len(needed):,} queries in {source}: "
            f"{abridge(ids[missing])}. Add their responses; leaving some out would be choosing the test."
        )
    if len(extra := np.setdiff1d(given, agreed)):
        raise UserError(
            f"{file} answers queries that are not in {source}: {abridge(ids[extra])}. Remove them."
        )


def judge(
    results: Results, setup: AuditSetup, responses: Responses, plan: AuditPlan | None, designed_on: int
) -> Verdict:
    asked, level = responses.queries, setup.level
    queries = setup.queries(asked, setup.find(plan.having(CONTROL, PERSON)) if plan else ())
    test = setup.test(queries, designed_on, responses.rounded_alike)
    by_probe = np.argsort(asked)
    own = setup.cube.task.clip(responses.values[by_probe][np.isin(asked[by_probe], queries.probes)])
    decided = test.decide(own[None])
    p_etas = {eta: float(p[0]) for eta, p in decided.p_etas.items()}
    withheld = bool(decided.unlike[0]) or setup.sizes_differ
    eta, low, high = (None, None, None) if withheld else test.estimate_eta(own)
    everyone = [] if setup.sizes_differ else _people(setup, queries.probes[queries.personal], decided)
    named = [person for person in everyone if person.p <= level]
    problems = calibration_problems(results, setup, test, len(plan.queries) - len(asked) if plan else 0)
    passed = decided.verdicts[0] == "consistent" or decided.uncovered[0]
    verdict = "inconclusive" if withheld or (passed and problems) else str(decided.verdicts[0])
    reasons: dict[Reason, bool] = {
        "size": setup.sizes_differ,
        "people": bool(named),
        "unlike": withheld,
        "uncalibrated": bool(passed and problems),
        "coverage": bool(decided.uncovered[0]),
        "between": p_etas[setup.eta] <= level,
        "undecided": True,
    }
    warnings = [*problems, *caveats(results, setup, test), *responses.notes]
    if retained := len(asked) - len(queries.probes):
        warnings.append(
            f"{retained:,} responses about retained samples do not count, though they leak the most."
        )
    return Verdict(
        verdict=verdict,
        p_honest=float(decided.p_honest[0]),
        p_dishonest=p_etas[setup.eta],
        p_skipping=None if setup.skipping is None else float(decided.p_skipping[0]),
        cheats=setup.cheats,
        rules_out=[eta for eta, p in p_etas.items() if p <= level and not withheld],
        eta=eta,
        calibrated=not problems,
        eta_low=low,
        eta_high=high,
        eta_tested=setup.eta,
        p_by_eta=[{"eta": eta, "p": p} for eta, p in p_etas.items()],
        unlike_surrogates=bool(decided.unlike[0]),
        method=setup.method,
        level=level,
        queries=int(queries.scored.sum()),
        surrogates=test.ranking.size,
        auditor=test.scores[setup.eta].auditor,
        plan=plan.hash if plan else None,
        fit_p=float(decided.fit_p[0]),
        controls=int(queries.controls.sum()),
        healthy=not results.record.facts.failed_checks,
        reason=next(name for name, holds in reasons.items() if holds) if verdict == "inconclusive" else None,
        people=named,
        p_by_person=everyone,
        leak=measure_leak(results, setup, test, asked),
        warnings=warnings if plan else [*warnings, NO_PLAN],
    )


def _people(setup: AuditSetup, probes: Ints, decided: Decisions) -> list[Person]:
    """The most suspect first."""
    p_values, excess, names = decided.p_people[0], decided.excess[0], setup.people(probes)
    found: dict[str, Person] = {}
    for at in np.lexsort((-excess, p_values)):
        if not np.isnan(p_values[at]):
            found.setdefault(names[at], Person(names[at], float(p_values[at]), float(excess[at])))
    return list(found.values())
