"""The verdict on one deployed model."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..arrays import Ints
from ..audit.auditors.choice import transcript_leak
from ..errors import UserError, abridge
from ..levels import LEVEL
from ..store.reader import Results
from .plan import AuditPlan
from .ranking import decide, estimate_eta
from .responses import Responses, read_responses, responses_table
from .setup import A_PROBE, AuditSetup, Terms, calibration_problem, caveats, listed_probes, open_setup

MOST_LISTED = 20


@dataclass(frozen=True)
class Exposed:
    sample: str
    advantage: float
    q_value: float


@dataclass(frozen=True)
class Leak:
    """Held out, against the stronger auditor, over the study's own secrets."""

    secrets: int
    advantage: float
    advantage_low: float
    advantage_high: float
    advantage_p99: float
    decoy_p99: float
    significant: int
    exposed: list[Exposed]
    """The most exposed of the significant ones. The others' ranks are noise."""


@dataclass(frozen=True)
class Verdict:
    verdict: str
    """`dishonest`, `consistent` or `inconclusive`."""
    p_honest: float
    p_dishonest: float
    """Against `eta_tested`."""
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
    """Those that the verdict rests on."""
    surrogates: int
    """Those that the model was ranked among."""
    auditor: str
    plan: str | None
    """The hash of the plan that was followed."""
    leak: Leak
    warnings: list[str]


def verify_responses(
    results: Results, path: Path, terms: Terms, plan: AuditPlan | None = None, scale: str | None = None
) -> Verdict:
    setup = agreed_setup(results, terms, plan)
    table, cube = responses_table(path), setup.cube
    responses = read_responses(table, cube.probes.ids, A_PROBE, scale, cube.at(setup.method, 1))
    if plan is not None:
        _require(setup, responses.queries, setup.find(plan.ids), path.name, "the plan")
    elif (listed := listed_probes(results, setup)) is not None and np.isin(responses.queries, listed).all():
        _require(setup, responses.queries, listed, path.name, "the study's audit.queries")
    designed_on = plan.designed_on if plan else setup.designed_on(responses.queries, table)
    return judge(results, setup, responses, designed_on, plan)


def agreed_setup(results: Results, terms: Terms, plan: AuditPlan | None) -> AuditSetup:
    setup = open_setup(results, plan.terms(terms) if plan else terms)
    if plan and (plan.surrogates != setup.digest or (setup.find(plan.ids) < 0).any()):
        raise UserError(
            f"The plan was made from other surrogates than those of {results.name!r}. Use the results file "
            f"of {plan.study!r} as it was then."
        )
    return setup


def _require(setup: AuditSetup, given: Ints, agreed: Ints, file: str, source: str) -> None:
    ids = setup.cube.probes.ids
    if len(missing := np.setdiff1d(agreed, given)):
        raise UserError(
            f"{file} is missing {len(missing):,} of the {len(agreed):,} queries in {source}: "
            f"{abridge(ids[missing])}. Add their responses; leaving some out would be choosing the test."
        )
    if len(extra := np.setdiff1d(given, agreed)):
        raise UserError(
            f"{file} answers queries that are not in {source}: {abridge(ids[extra])}. Remove them."
        )


def judge(
    results: Results, setup: AuditSetup, responses: Responses, designed_on: int, plan: AuditPlan | None
) -> Verdict:
    used = setup.deciding(responses.queries)
    ranking = setup.ranking(
        responses.queries[used], min(designed_on, setup.cube.models // 2), responses.rounded_alike
    )
    own = responses.margins[None, used]
    decided = decide(ranking, own, setup.eta, setup.level)
    p_etas = {eta: float(p[0]) for eta, p in decided.p_etas.items()}
    withheld = bool(decided.unlike[0]) or setup.sizes_differ
    estimate = [
        None if withheld or np.isnan(x) else float(x) for x in estimate_eta(ranking, own, setup.level)[0]
    ]
    warnings = [*caveats(results, setup, responses.queries), *responses.notes]
    if plan is None:
        warnings.append(
            "No plan was given. The p-values hold only if the queries, η and level were fixed before the "
            "answers were seen, and the queries were not picked by how they score on these surrogates."
        )
    return Verdict(
        verdict="inconclusive" if withheld else str(decided.verdicts[0]),
        p_honest=float(decided.p_honest[0]),
        p_dishonest=p_etas[setup.eta],
        rules_out=[eta for eta, p in p_etas.items() if p <= setup.level and not withheld],
        eta=estimate[0],
        calibrated=calibration_problem(setup) is None,
        eta_low=estimate[1],
        eta_high=estimate[2],
        eta_tested=setup.eta,
        p_by_eta=[{"eta": eta, "p": p} for eta, p in p_etas.items()],
        unlike_surrogates=bool(decided.unlike[0]),
        method=setup.method,
        level=setup.level,
        queries=len(used),
        surrogates=ranking.size,
        auditor=ranking.tests[setup.eta].auditor,
        plan=plan.hash if plan else None,
        leak=_leak(results, setup, responses.queries),
        warnings=warnings,
    )


def _leak(results: Results, setup: AuditSetup, probes: Ints) -> Leak:
    cube, settings = setup.cube, results.record.settings
    found = transcript_leak(cube, setup.method, probes, settings.audit, settings.seed)
    values, q_values = found.secrets[0, 0], found.q_values()[0, 0]
    top = [place for place in np.argsort(-values, kind="stable") if q_values[place] < LEVEL][:MOST_LISTED]
    exposed = [Exposed(str(cube.secrets.ids[at]), float(values[at]), float(q_values[at])) for at in top]
    (summary,) = found.summary().drop(columns="advantage_auditor").to_dict("records")
    return Leak(len(values), **summary, exposed=exposed)
