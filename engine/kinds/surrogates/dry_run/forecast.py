"""What a study would need, and what it could detect. Nothing is written."""

import math
import shutil
from dataclasses import dataclass
from functools import cache, partial

import psutil

from ....audit.auditors.choice import insists_on_guide
from ....errors import UserError
from ....study.paths import portable, short_name
from ....study.section import Section
from ....study.surrogates import SurrogateStudy
from ....study.verdict import reference_size
from ....workfolder.checkpoints import Part
from ....workfolder.claim import require_same_study
from ....workfolder.job import Job
from .. import calls
from ..checkpoint_format import read_strength
from ..plan import Plan, plan_study
from ..run import open_executor
from ..samples import load_data
from .trials import Costs, Detectable, audit_seconds, detectable, measure_costs

_GUIDE_TRAININGS = 32
"""The guide's pilots and their gradients cost about as much as training this many surrogates."""
_CALIBRATION_TRIALS = 10
"""A typical search for a method's rate."""
_FLOAT = 4
_ROW = 160
"""A secret's estimates for one method, η and protocol."""
_STORED_SHARE = 0.9
"""Of their size in memory, that responses and estimates take in the results file."""
_WRITER = 200 * 10**6
"""DuckDB and Arrow."""


@dataclass(frozen=True)
class Forecast:
    """Of the work that is left. Sizes are in bytes."""

    models: int
    models_left: int
    secrets: int
    group_size: int
    workers: int
    hardware: str
    seconds: dict[str, float]
    """By stage."""
    memory: int
    memory_free: int
    gpu_memory: int
    work_bytes: int
    results_bytes: int
    disk_free: int
    detectable: Detectable


def forecast(study: Section, job: Job) -> Forecast:
    settings = portable(study)
    if not isinstance(study, SurrogateStudy):
        raise UserError(
            f"The settings are valid, but --dry-run has no forecast for the kind {settings['kind']!r}. "
            "Run it without that option."
        )
    if not job.replace:
        require_same_study(job.path.parent, job.name, settings)
    data, memory_free = cache(partial(load_data, study)), psutil.virtual_memory().available
    plan = plan_study(study, job, data)
    job.progress.start("Timing a little of each stage", 2)
    with open_executor(study, data(), job) as executor:
        workers, fitting = executor.workers, executor.call(calls.check)
        size = min(job.group_size or fitting, math.ceil(study.train.models / workers))
        costs: Costs = executor.call(measure_costs, size, plan.order)
    job.progress.advance()
    guide = _guide_bytes(plan, costs)
    training, unlearning, written = _work(plan, costs)
    seconds = {
        "train": training / workers + (guide > 0) * plan.lacks_guide() * _GUIDE_TRAININGS * costs.train,
        "unlearn": unlearning / workers + _calibrating(plan, costs),
        "audit": audit_seconds(plan, guide > 0),
    }
    for references in plan.families()[1:]:
        # Taken to cost in proportion to their rows.
        larger = reference_size(len(plan.samples.retained)) / data().membership.size
        training, unlearning, more = _work(references, costs)
        seconds["references"], written = larger * (training + unlearning) / workers, written + more
    calibrates = "auto" in map(study.unlearn.strength_of, study.unlearn.methods)
    written += (calibrates and not plan.layout.pilots().exists()) * costs.pilots * costs.weights
    job.progress.advance()
    cube, estimates = _cube_bytes(plan), _estimate_bytes(plan)
    computing = 2 * size * costs.weights if costs.on_gpu else costs.working
    folder = next(folder for folder in job.path.absolute().parents if folder.exists())
    return Forecast(
        models=study.train.models,
        models_left=plan.trained().left(),
        secrets=len(plan.samples.secret_ids),
        group_size=size,
        workers=workers,
        hardware=costs.hardware,
        seconds=seconds,
        # The audit holds the cube as it was read and as a table, and the estimates in parts and joined.
        memory=costs.process + max(computing, _WRITER + 3 * cube + 2 * (estimates + guide)),
        memory_free=memory_free,
        gpu_memory=costs.working if costs.on_gpu else 0,
        work_bytes=written + guide * plan.lacks_guide(),
        results_bytes=round(_STORED_SHARE * (cube + estimates)) + guide,
        disk_free=shutil.disk_usage(folder).free,
        detectable=detectable(study.train.models, _share(plan), len(plan.samples.secret_ids)),
    )


def _share(plan: Plan) -> float:
    """Of the models, those whose secret bit is 1."""
    return 0.5 if plan.samples.secret_kind == "property" else plan.study.train.share


def _calibrating(plan: Plan, costs: Costs) -> float:
    unlearn, layout = plan.study.unlearn, plan.layout
    waiting = [method for method in unlearn.methods if read_strength(layout.strength(method)) is None]
    waiting = [method for method in waiting if unlearn.strength_of(method) == "auto"]
    if not waiting:
        return 0.0
    trial = sum(costs.unlearn[short_name(method)] + costs.answer * plan.order.prefix for method in waiting)
    trainings = len(waiting) + (not layout.pilots().exists())  # Each search retrains the pilots once.
    return costs.pilots * (_CALIBRATION_TRIALS * trial + trainings * costs.train)


def _work(plan: Plan, costs: Costs) -> tuple[float, float, int]:
    """Of what is left: the seconds of training and of unlearning, and the bytes of their checkpoints."""
    prefix, trained = plan.order.prefix, plan.trained().left()
    runs: list[tuple[str | None, Part, int]] = [
        (None, plan.trained_responses(), prefix),
        *((name, plan.unlearned(name), _answers(plan)) for name in plan.study.unlearn.methods),
        *((name, part, plan.shared.prefix) for name, part in plan.skipping().items()),
        *((plan.subset_endpoint[0], part, 2 * prefix) for _, part in plan.subsets()),
    ]
    answers = sum(part.left() * count for _, part, count in runs)
    unlearning = sum(part.left() * costs.unlearn[short_name(name)] for name, part, _ in runs if name)
    written = trained * (costs.weights + len(plan.samples.secret_ids) // 8) + _FLOAT * answers
    return trained * costs.train, unlearning + answers * costs.answer, written


def _answers(plan: Plan) -> int:
    """Of one model under one method."""
    return len(plan.order.rows) + len(set(plan.study.unlearn.etas) - {0.0, 1.0}) * plan.order.prefix


def _cube_bytes(plan: Plan) -> int:
    answers = plan.order.prefix + len(plan.study.unlearn.methods) * _answers(plan)
    return plan.study.train.models * (_FLOAT * answers + len(plan.samples.secret_ids))


def _guide_bytes(plan: Plan, costs: Costs) -> int:
    samples, wanted = plan.samples, plan.study.audit.auditor
    possible = wanted == "auto" and costs.weights > 0 and samples.secret_kind != "property"
    shared = len(samples.validation) + len(samples.forget) + len(samples.copies)
    return 2 * len(samples.retained) * shared if possible or insists_on_guide(wanted) else 0


def _estimate_bytes(plan: Plan) -> int:
    study = plan.study
    protocols = 1 if study.audit.queries else len(study.audit.protocols)
    return (
        _ROW * len(plan.samples.secret_ids) * len(study.unlearn.methods) * len(study.unlearn.etas) * protocols
    )
