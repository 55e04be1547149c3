"""What a study would need, and what it could detect. Nothing is written."""

import math
import shutil
from dataclasses import dataclass

import psutil
from scipy.special import ndtri

from ...audit.auditors.choice import insists_on_guide
from ...errors import UserError
from ...levels import LEVEL
from ...study.paths import portable, short_name
from ...study.section import Section
from ...study.surrogates import SurrogateStudy
from ...study.verdict import reference_size
from ...workfolder.claim import require_same_study
from ...workfolder.job import Job
from . import calls
from .checkpoint_format import read_strength
from .plan import Plan, plan_study
from .run import open_executor
from .samples import load_data
from .timing import Costs, audit_seconds, measure_costs

_GUIDE_TRAININGS = 32
"""The guide's pilots and their gradients cost about as much as training this many surrogates."""
_CALIBRATION_TRIALS = 10
"""A typical search for a method's rate."""
_FLOAT, _ROW, _WRITER = 4, 160, 200 * 10**6
"""The bytes of a response; of a secret's estimates for one method, η and protocol; of DuckDB and Arrow."""


@dataclass(frozen=True)
class Forecast:
    """Of the work that is left. Sizes are in bytes."""

    plan: Plan
    costs: Costs
    workers: int
    seconds: dict[str, float]
    """By stage."""
    memory: int
    memory_free: int
    work_bytes: int
    results_bytes: int
    disk_free: int

    def detectable(self, found: float) -> float:
        """The least advantage that stands out when so many secrets are found (Benjamini–Hochberg)."""
        return float(-ndtri(LEVEL * max(found, 1) / len(self.plan.samples.secret_ids)) * self.spread)

    @property
    def detectable_mean(self) -> float:
        return float(-ndtri(LEVEL / 2) * self.spread / math.sqrt(len(self.plan.samples.secret_ids)))

    @property
    def spread(self) -> float:
        """The binomial standard deviation of TPR − FPR, for a decoy under one set of queries."""
        share = 0.5 if self.plan.samples.secret_kind == "property" else self.plan.study.train.share
        return 0.5 / math.sqrt(self.plan.models * share * (1 - share))


def forecast(study: Section, job: Job) -> Forecast:
    if not isinstance(study, SurrogateStudy):
        raise UserError(
            "The settings are valid, but --dry-run has no forecast for the kind "
            f"{portable(study)['kind']!r}. Run it without that option."
        )
    if not job.replace:
        require_same_study(job.path.parent, job.name, portable(study))
    memory_free, data = psutil.virtual_memory().available, load_data(study)
    plan = plan_study(study, job, lambda: data)
    job.progress.start("Timing a little of each stage", 2)
    with open_executor(study, data, job) as executor:
        workers, fitting = executor.workers, executor.call(calls.check)
        size = min(job.group_size or fitting, math.ceil(plan.models / workers))
        costs: Costs = executor.call(measure_costs, size, plan.order)
    job.progress.advance()

    samples, unlearn, auditor = plan.samples, study.unlearn, study.audit.auditor
    guided = auditor == "auto" and costs.weights > 0 and samples.secret_kind != "property"
    guide = 2 * len(samples.retained) * plan.shared.prefix * (guided or insists_on_guide(auditor))
    searches = [
        costs.train
        + _CALIBRATION_TRIALS * (costs.unlearn[short_name(name)] + costs.answer * plan.order.prefix)
        for name in unlearn.methods
        if unlearn.strength_of(name) == "auto" and read_strength(plan.layout.strength(name)) is None
    ]
    pilots = costs.pilots * bool(searches and not plan.layout.pilots().exists())
    training, unlearning, written = _work(plan, costs)
    seconds = {
        "train": training / workers + (guide > 0) * plan.lacks_guide() * _GUIDE_TRAININGS * costs.train,
        "unlearn": unlearning / workers + costs.pilots * sum(searches) + pilots * costs.train,
        "audit": audit_seconds(plan, guide > 0),
    }
    for references in plan.families()[1:]:
        training, unlearning, more = _work(references, costs)
        larger = reference_size(len(samples.retained)) / data.membership.size
        seconds["references"], written = larger * (training + unlearning) / workers, written + more
    job.progress.advance()

    methods, secrets = len(unlearn.methods), len(samples.secret_ids)
    cube = plan.models * (_FLOAT * (plan.order.prefix + methods * _answers(plan)) + secrets)
    protocols = 1 if study.audit.queries else len(study.audit.protocols)
    estimates = _ROW * secrets * methods * len(unlearn.etas) * protocols
    # The audit holds the cube as it was read and as a table, and the estimates in parts and joined.
    auditing = _WRITER + 3 * cube + 2 * (estimates + guide)
    return Forecast(
        plan,
        costs,
        workers,
        seconds,
        memory=costs.process + max(costs.working, auditing),
        memory_free=memory_free,
        work_bytes=written + pilots * costs.weights + guide * plan.lacks_guide(),
        results_bytes=cube + estimates + guide,
        disk_free=shutil.disk_usage(next(each for each in job.path.absolute().parents if each.exists())).free,
    )


def _work(plan: Plan, costs: Costs) -> tuple[float, float, int]:
    """Of what is left: the seconds of training and of unlearning, and the bytes of their checkpoints."""
    prefix, trained = plan.order.prefix, plan.trained().left()
    runs = [
        *((name, plan.unlearned(name).left(), _answers(plan)) for name in plan.study.unlearn.methods),
        *((name, part.left(), plan.shared.prefix) for name, part in plan.skipping().items()),
        *((plan.subset_endpoint[0], part.left(), 2 * prefix) for _, part in plan.subsets()),
    ]
    answers = plan.trained_responses().left() * prefix + sum(left * count for _, left, count in runs)
    unlearning = sum(left * costs.unlearn[short_name(name)] for name, left, _ in runs)
    written = trained * (costs.weights + len(plan.samples.secret_ids) // 8) + _FLOAT * answers
    return trained * costs.train, unlearning + answers * costs.answer, written


def _answers(plan: Plan) -> int:
    """Of one model under one method."""
    return len(plan.order.rows) + len(set(plan.study.unlearn.etas) - {0.0, 1.0}) * plan.order.prefix
