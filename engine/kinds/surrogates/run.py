"""A study of surrogates from top to bottom: plan, train, unlearn, audit."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache, partial

from joblib import cpu_count

from ...data.preparation import StudyData
from ...errors import UserError
from ...models.learners import registration
from ...study.own_data import keeps_rows
from ...study.surrogates import SurrogateStudy
from ...study.training import Precision
from ...workfolder.checkpoints import save_arrays
from ...workfolder.job import Job
from ...workfolder.manifest import read_manifest, write_manifest
from . import calls, evidence
from .calls import Executor
from .plan import Plan, plan_study
from .processes import ProcessExecutor
from .ray.start import ray_session
from .samples import load_data
from .stages import Stages


def run(study: SurrogateStudy, job: Job) -> None:
    data = cache(partial(load_data, study))
    plan = plan_study(study, job, data)
    _require_earlier_stages(plan, job)
    if "audit" in job.stages:
        # A machine that only trains may lack DuckDB. Any other must find that out before it trains.
        from .auditing import audit_and_store

    if job.stages != ("audit",):
        for line in (*data().notes, *data().warnings):
            job.progress.note(line)
    if "audit" not in job.stages or (job.stages != ("audit",) and not plan.complete()):
        with open_executor(study, data(), job, plan.trained().series.precision()) as executor:
            suitable = executor.call(calls.check)
            _record_study(plan, job)
            # Kept now, so that the work folder can be audited where the data is not at hand.
            evidence.previews(plan, data)
            evidence.neighbours(plan, data)
            for family in plan.families():
                stages = Stages(family, executor, job.progress, job.group_size or suitable)
                if "train" in job.stages:
                    stages.until_trained()
                if "unlearn" in job.stages:
                    stages.until_unlearned()

    if "audit" in job.stages:
        audit_and_store(job.path, job.name, study, evidence.read_evidence(plan, data), job.progress)
        _record_study(plan, job)
        _drop_replaced_checkpoints(plan, job)


@contextmanager
def open_executor(
    study: SurrogateStudy, data: StudyData, job: Job, recorded: Precision = "auto"
) -> Iterator[Executor]:
    learner = registration(study.model.kind).load(study, data, job.device).settled(recorded)
    if job.executor == "ray":
        with ray_session(job.ray_address):
            from .ray.executor import RayExecutor

            yield RayExecutor(learner)
    elif learner.single_core and cpu_count() > 1:
        with closing(ProcessExecutor(learner, cpu_count())) as executor:
            yield executor
    else:
        yield Executor(learner)


def _require_earlier_stages(plan: Plan, job: Job) -> None:
    models = sum(family.models for family in plan.families())
    if "train" not in job.stages and (left := sum(family.trained().left() for family in plan.families())):
        raise UserError(
            f"{job.work} lacks {left} of the {models} surrogates of this study. Run `train` first with the "
            "same options, or `run` for all three stages."
        )
    if job.stages == ("audit",) and any(part.left() for each in plan.families() for part in each.responses()):
        raise UserError(
            f"{job.work} lacks some responses of this study. Run `unlearn` first with the same options, or "
            "`run` for all three stages. Other methods, subsets of the forget set, another audit.tracked and "
            "retained samples in audit.queries all need responses of their own."
        )


def _record_study(plan: Plan, job: Job) -> None:
    """Until now the work folder was as the last command left it."""
    if not keeps_rows(plan.study):
        plan.layout.remove_cells()
    save_arrays(plan.layout.samples(), plan.samples.fit_to_store(plan.study).packed())
    write_manifest(job.work, plan.study, plan.layout.fingerprint, plan.layout.code, job.replace)


def _drop_replaced_checkpoints(plan: Plan, job: Job) -> None:
    manifest = read_manifest(job.work)
    if manifest is not None and manifest.replaces:
        for path in set(job.work.glob("*-" + "[0-9a-f]" * 16 + "*")) - plan.paths():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        manifest.model_copy(update={"replaces": False}).save(job.work)
