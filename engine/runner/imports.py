"""Audit and publish responses that were made elsewhere."""

from collections.abc import Iterable
from pathlib import Path

from ..exchange.arrays import evidence_from
from ..exchange.npz import read_npz
from ..locations import check_new_name, results_file
from ..progress import SILENT, Progress
from ..study.imported import ImportedStudy
from ..study.loading import load_settings
from ..study.paths import portable
from .claim import claim
from .publish import publish


def import_study(
    path: Path,
    results: Path,
    name: str,
    overrides: Iterable[str] = (),
    replace: bool = False,
    progress: Progress = SILENT,
) -> Path:
    """Returns the results file."""
    target = results_file(results, check_new_name(name))
    study = load_settings(ImportedStudy, overrides)
    evidence = evidence_from(read_npz(path), study, path.name)
    study = study.model_copy(update={"fingerprint": evidence.fingerprint})
    with claim(results, name, portable(study), replace):
        publish(target, name, study, evidence, progress)
    return target
