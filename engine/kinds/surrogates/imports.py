"""Audit and publish responses that were made elsewhere."""

from collections.abc import Iterable
from dataclasses import replace as changed
from pathlib import Path

import numpy as np

from ...exchange.arrays import evidence_from
from ...exchange.delivery import Delivery
from ...exchange.extras import settings_in
from ...locations import check_new_name, results_file
from ...progress import SILENT, Progress
from ...study.imported import ImportedStudy
from ...study.loading import load_settings
from ...study.paths import portable
from ...workfolder.claim import claim
from .publish import publish


def import_study(
    delivery: Delivery,
    source: str,
    results: Path,
    name: str,
    overrides: Iterable[str] = (),
    replace: bool = False,
    progress: Progress = SILENT,
) -> Path:
    """Returns the results file. `delivery` holds margins: see `read_import` and `as_margins`."""
    target = results_file(results, check_new_name(name))
    defaults = settings_in(delivery.arrays)
    if (
        not defaults
        and "dishonest" not in delivery.arrays
        and set(np.ravel(delivery.arrays.get("role", ())).tolist()) == {"retained"}
    ):
        defaults = ['audit.protocols=["target"]', "audit.max_budget=1"]
    study = load_settings(ImportedStudy, [*defaults, *overrides])
    evidence = evidence_from(delivery.arrays, study, source)
    evidence = changed(evidence, notes=delivery.notes, warnings=delivery.warnings + evidence.warnings)
    study = study.model_copy(update={"fingerprint": evidence.fingerprint})
    for text in delivery.notes:
        progress.note(text)
    with claim(results, name, portable(study), replace):
        publish(target, name, study, evidence, progress)
    return target
