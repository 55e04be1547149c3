"""The one way in which a study of any kind is run."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ..errors import UserError
from ..locations import work_folder
from ..models.user_code.loading import unload
from ..study.kinds import DEFAULT_KIND, KINDS
from ..study.loading import build_study, find_study, load_study
from ..study.paths import portable
from ..study.section import Section
from ..workfolder.claim import claim
from ..workfolder.job import STAGES, Job
from ..workfolder.manifest import read_manifest
from ..workfolder.status import RecordedProgress
from .surrogates.inputs import stored_settings

_AFTER = {"train": "Trained; not yet unlearned", "unlearn": "Unlearned; not yet audited", "audit": "Finished"}


def find(spec: str, overrides: Iterable[str], results: Path) -> tuple[Section, str, Path]:
    """The settings, default name and results folder of a preset, a study file, or a work folder."""
    if find_study(spec) is None:
        for folder in (Path(spec).expanduser(), work_folder(results, spec)):
            if folder.suffix == ".work" and (manifest := read_manifest(folder)):
                return build_study(stored_settings(manifest, folder), overrides), folder.stem, folder.parent
    return *load_study(spec, overrides), results


def launch(study: Section, job: Job) -> None:
    """Run the job's stages of the study, as the only writer of its name."""
    unload()
    settings = portable(study)
    kind = settings["kind"]
    if kind != DEFAULT_KIND and (job.stages != STAGES or job.executor != "local"):
        raise UserError(
            f"A study of kind {kind!r} is computed in one go, on this machine. Use `unlearn-audit run`, "
            "without --executor or --ray-address."
        )
    with claim(job.path.parent, job.name, settings, job.replace):
        progress = RecordedProgress(job.progress, job.work, kind)
        KINDS[kind].runner()(study, replace(job, progress=progress))
        progress.finish(_AFTER[job.stages[-1]], published="audit" in job.stages)
