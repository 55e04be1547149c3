"""Audit a finished study again behind a defence, from its results file alone."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from ...audit.evidence import Evidence
from ...audit.listed import Listed
from ...errors import UserError
from ...locations import check_new_name, results_file
from ...progress import SILENT, Progress
from ...store.cubes import load_cube
from ...store.margins import load_retrained
from ...store.reader import Results
from ...study.loading import load_settings
from ...study.paths import portable
from ...study.surrogates import ImportedStudy, SurrogateStudy
from ...tasks.base import Health
from ...workfolder.changes import FREE_SECTIONS
from ...workfolder.claim import claim
from .auditing import audit_and_store


def defend_study(
    source: Results,
    results: Path,
    name: str,
    overrides: Sequence[str],
    replace: bool = False,
    progress: Progress = SILENT,
) -> Path:
    """Returns the new results file."""
    target, evidence = results_file(results, check_new_name(name)), _evidence(source)
    if source.record.facts.defence:
        raise UserError(
            f"{source.name!r} holds defended responses only. Start from the study that it came from."
        )
    if target.resolve() == source.path.resolve():
        raise UserError(f"That would overwrite the plain responses of {source.name!r}. Give another --name.")
    if others := [each for each in overrides if each.strip().partition(".")[0] not in FREE_SECTIONS]:
        raise UserError(
            f"--set {others[0]} would need new surrogates. Set only defence.*, audit.* or store.*."
        )
    stored = source.record.settings.given
    if not source.record.settings.previews and source.table("samples", ["label"])["label"].count():
        # It has labels, so the key was left to its default.
        stored["store"] = stored["store"] | {"previews": None}
    study = load_settings(SurrogateStudy if source.kind.trains else ImportedStudy, overrides, stored)
    assert isinstance(study, ImportedStudy | SurrogateStudy)
    if not (study.defence.active or study.defence.compare):
        raise UserError("No defence is set. Add one, such as --set defence.noise=1, or defence.compare=true.")
    listed = None
    if study.audit.queries and study.audit.queries == stored["audit"]["queries"]:
        ids = source.table("queries", ["position", "sample"]).sort_values("position")["sample"]
        listed = Listed(ids.to_numpy(str), source.record.facts.designed_on)
    with claim(results, name, portable(study), replace):
        audit_and_store(target, name, study, evidence, progress, listed)
    return target


def _evidence(source: Results) -> Evidence:
    cube, record = load_cube(source), source.record
    previews: pd.DataFrame = source.table("samples", ["sample", "label", "row", "image"])
    return Evidence(
        cube,
        previews,
        source.table("endpoints").drop(columns="shift_share"),
        health=Health(tuple(record.facts.failed_checks)),
        warnings=record.warnings,
        notes=record.notes,
        source=record.source,
        fingerprint=record.fingerprint,
        train_size=record.facts.train_size,
        person_of=record.facts.person_of,
        hardware=record.hardware,
        timings=record.timings,
        retrained=load_retrained(source),
    )
