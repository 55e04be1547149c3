"""The three stages of a study of surrogates: train, unlearn, audit."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ...data.preparation import StudyData
from ...errors import UserError
from ...study.surrogates import SurrogateStudy
from ...workfolder.job import Job
from . import gathering
from .executor import Context, Executor
from .opening import adopt, close, data_loader, plan_study
from .plan import Plan
from .ray.start import ray_session


def run(study: SurrogateStudy, job: Job) -> None:
    data = data_loader(study)
    plan = plan_study(study, job, data)
    _require_earlier_stages(plan, job)
    if "audit" in job.stages:
        # Imported first, so that a missing library shows before the training and not after it.
        from .publish import publish
    if job.stages != ("audit",):
        _compute(plan, job, data)
    if "audit" in job.stages:
        evidence = gathering.gather(plan, data)
        publish(job.path, job.name, study, evidence, job.progress)
        adopt(plan, job)
        close(plan, job)


def _compute(plan: Plan, job: Job, data: Callable[[], StudyData]) -> None:
    for line in (*data().notes, *data().warnings):
        job.progress.note(line)
    wanted = ([plan.trained()] if "train" in job.stages else []) + (
        plan.responses() if "unlearn" in job.stages else []
    )
    if "audit" in job.stages and plan.calibrated() and not any(part.left() for part in wanted):
        return
    from . import tasks
    from .computing import Computation

    with open_executor(Context(plan.study, data(), job.device), job) as executor:
        fitting = executor.call(tasks.check)
        computation = Computation(plan, executor, job.progress, job.group_size or fitting)
        adopt(plan, job)
        # Kept now, so that the work folder can be audited where the data is not at hand.
        gathering.previews(plan, data)
        gathering.neighbours(plan, data)
        if "train" in job.stages:
            computation.train()
        if "unlearn" in job.stages:
            computation.unlearn()


@contextmanager
def open_executor(context: Context, job: Job) -> Iterator[Executor]:
    if job.executor == "local":
        yield Executor(context)
        return
    with ray_session(job.ray_address):
        from .ray.executor import RayExecutor

        yield RayExecutor(context)


def _require_earlier_stages(plan: Plan, job: Job) -> None:
    models = plan.study.train.models
    if "train" not in job.stages and (left := plan.trained().left()):
        raise UserError(
            f"{job.work} lacks {left} of the {models} surrogates of this study. Run `train` first with the "
            "same options, or `run` for all three stages."
        )
    if job.stages == ("audit",) and any(part.left() for part in plan.responses()):
        raise UserError(
            f"{job.work} lacks some responses of this study. Run `unlearn` first with the same options, or "
            "`run` for all three stages. Other methods, subsets of the forget set, another audit.tracked and "
            "retained samples in audit.queries all need responses of their own."
        )
