"""The verdict on one deployed model."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..arrays import Ints
from ..errors import UserError, abridge
from ..store.reader import Results
from .caveats import calibration_problem, caveats
from .decisions import decide, estimate_eta
from .leak import Leak, transcript_leak
from .plan import AuditPlan
from .planning import listed_probes
from .seating import deciding, seat
from .terms import Hearing, Terms, open_hearing
from .transcript import Transcript, read_transcript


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
    hearing = agreed_hearing(results, terms, plan)
    transcript = read_transcript(path, hearing, scale)
    if plan is not None:
        _require(hearing, transcript.probes, hearing.find(plan.ids), path.name, "the plan")
    elif (listed := listed_probes(results, hearing)) is not None and np.isin(transcript.probes, listed).all():
        _require(hearing, transcript.probes, listed, path.name, "the study's audit.queries")
    return judge(results, hearing, transcript, plan)


def agreed_hearing(results: Results, terms: Terms, plan: AuditPlan | None) -> Hearing:
    hearing = open_hearing(results, plan.terms(terms) if plan else terms)
    if plan and (plan.surrogates != hearing.digest or (hearing.find(plan.ids) < 0).any()):
        raise UserError(
            f"The plan was made from other surrogates than those of {results.name!r}. Use the results file "
            f"of {plan.study!r} as it was then."
        )
    return hearing


def _require(hearing: Hearing, given: Ints, agreed: Ints, file: str, source: str) -> None:
    ids = hearing.cube.probes.ids
    if len(missing := np.setdiff1d(agreed, given)):
        raise UserError(
            f"{file} is missing {len(missing):,} of the {len(agreed):,} queries in {source}: "
            f"{abridge(ids[missing])}. Add their responses; leaving some out would be choosing the test."
        )
    if len(extra := np.setdiff1d(given, agreed)):
        raise UserError(
            f"{file} answers queries that are not in {source}: {abridge(ids[extra])}. Remove them."
        )


def judge(results: Results, hearing: Hearing, transcript: Transcript, plan: AuditPlan | None) -> Verdict:
    if plan is not None:
        transcript = replace(transcript, designed_on=min(plan.designed_on, hearing.cube.models // 2))
    used = deciding(hearing, transcript.probes)
    panel = seat(hearing, transcript.probes[used], transcript.designed_on, transcript.alike)
    answers = transcript.margins[None, used]
    decided = decide(panel, answers, hearing.eta, hearing.level)
    p_etas = {eta: float(p[0]) for eta, p in decided.p_etas.items()}
    withheld = bool(decided.strange[0]) or hearing.sizes_differ
    estimate = [
        None if withheld or np.isnan(x) else float(x) for x in estimate_eta(panel, answers, hearing.level)[0]
    ]
    warnings = [*caveats(results, hearing, transcript.probes), *transcript.notes]
    if plan is None:
        warnings.append(
            "No plan was given. The p-values hold only if the queries, η and level were fixed before the "
            "answers were seen, and the queries were not picked by how they score on these surrogates."
        )
    return Verdict(
        verdict="inconclusive" if withheld else str(decided.verdicts[0]),
        p_honest=float(decided.p_honest[0]),
        p_dishonest=p_etas[hearing.eta],
        rules_out=[eta for eta, p in p_etas.items() if p <= hearing.level and not withheld],
        eta=estimate[0],
        calibrated=calibration_problem(hearing) is None,
        eta_low=estimate[1],
        eta_high=estimate[2],
        eta_tested=hearing.eta,
        p_by_eta=[{"eta": eta, "p": p} for eta, p in p_etas.items()],
        unlike_surrogates=bool(decided.strange[0]),
        method=hearing.method,
        level=hearing.level,
        queries=len(used),
        surrogates=panel.size,
        auditor=panel.tests[hearing.eta].auditor,
        plan=plan.hash if plan else None,
        leak=transcript_leak(results, hearing, transcript.probes),
        warnings=warnings,
    )
