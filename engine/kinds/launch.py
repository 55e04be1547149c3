"""The one way in which a study of any kind is run."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import UserError
from ..locations import check_new_name, work_folder
from ..models.learners import check_methods
from ..study.attribute import AttributeStudy
from ..study.convex import ConvexStudy
from ..study.loading import DEFAULT_KIND, build_study, find_study, read_study
from ..study.paths import portable
from ..study.section import Section
from ..study.surrogates import SurrogateStudy
from ..study.twins import TwinsStudy
from ..user_code.loading import unload
from ..workfolder.claim import begun_with, claim, record_origin
from ..workfolder.job import STAGES, Job
from ..workfolder.manifest import read_manifest, stored_settings
from ..workfolder.origin import Origin
from ..workfolder.status import RecordedProgress
from .surrogates.run import run as run_surrogates

_AFTER = {"train": "Trained; not yet unlearned", "unlearn": "Unlearned; not yet audited", "audit": "Finished"}


def _find(spec: str, results: Path) -> tuple[dict[str, Any], str, Path]:
    """The keys, default name and results folder of a preset, a study file, or a work folder."""
    if find_study(spec) is None:
        for folder in (Path(spec).expanduser(), work_folder(results, spec)):
            if folder.suffix == ".work" and (manifest := read_manifest(folder)):
                return stored_settings(manifest, folder), folder.stem, folder.parent
    return *read_study(spec), results


def find_runs(
    spec: str,
    overrides: Sequence[str],
    results: Path,
    name: str | None,
    seeds: Sequence[int] | None,
    replace: bool,
) -> list[tuple[Section, str, Path]]:
    """The settings, checked name and results folder of the study; or of one a seed, as `NAME-seed0`."""
    if seeds is not None and (not seeds or len(set(seeds)) < len(seeds)):
        raise UserError("--seeds needs one or more different seeds, such as 0,1,2.")
    if seeds is not None and any(each.partition("=")[0].strip() == "seed" for each in overrides):
        raise UserError("--seeds and --set seed both choose the seed. Give one of them.")
    runs, (given, default_name, folder) = [], _find(spec, results)
    for more, ending in [((), "")] if seeds is None else [((f"seed={n}",), f"-seed{n}") for n in seeds]:
        own = check_new_name((default_name if name is None else name) + ending)
        begun = None if replace else begun_with(folder, own)
        runs.append((build_study(given, [*overrides, *more], begun), own, folder))
    return runs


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
        reads_data = job.stages != ("audit",)
        origin = Origin.of(study) if reads_data else None
        _run(study, replace(job, progress=progress))
        if reads_data:
            record_origin(job.path.parent, job.name, origin)
        progress.finish(_AFTER[job.stages[-1]], published="audit" in job.stages)


def _run(study: Section, job: Job) -> None:
    """The other kinds load torch or DuckDB, each of which some stage of a study of surrogates may lack."""
    if isinstance(study, TwinsStudy | AttributeStudy):
        check_methods(study.model.kind, study.unlearn.methods)
    match study:
        case SurrogateStudy():
            run_surrogates(study, job)
        case ConvexStudy():
            from .convex.run import run as run_convex

            run_convex(study, job)
        case TwinsStudy():
            from .twins.run import run as run_twins

            run_twins(study, job)
        case AttributeStudy():
            from .attribute.run import run as run_attribute

            run_attribute(study, job)
