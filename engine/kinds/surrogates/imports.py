"""Audit and publish responses that were made elsewhere."""

from collections.abc import Iterable
from dataclasses import replace as changed
from pathlib import Path

import numpy as np

from ...audit.confounding import repaired
from ...exchange.arrays import evidence_from, settings_in
from ...locations import check_new_name, results_file
from ...progress import SILENT, Progress
from ...study.loading import load_settings
from ...study.paths import portable
from ...study.surrogates import ImportedStudy
from ...tasks.imports import ImportedArrays
from ...workfolder.claim import claim
from .auditing import audit_and_store


def import_study(
    imported: ImportedArrays,
    source: str,
    results: Path,
    name: str,
    overrides: Iterable[str] = (),
    replace: bool = False,
    progress: Progress = SILENT,
) -> Path:
    """Returns the results file. `imported` holds responses: see `as_responses`."""
    target = results_file(results, check_new_name(name))
    defaults = settings_in(imported.arrays)
    if (
        not defaults
        and "dishonest" not in imported.arrays
        and set(np.ravel(imported.arrays.get("role", ())).tolist()) == {"retained"}
    ):
        defaults = ['audit.protocols=["target"]', "audit.max_budget=1"]
    study = load_settings(ImportedStudy, [*defaults, *overrides])
    evidence = repaired(evidence_from(imported.arrays, study, source))
    evidence = changed(evidence, notes=imported.notes, warnings=imported.warnings + evidence.warnings)
    study = study.model_copy(update={"fingerprint": evidence.fingerprint})
    for text in imported.notes:
        progress.note(text)
    with claim(results, name, portable(study), replace):
        audit_and_store(target, name, study, evidence, progress)
    return target
