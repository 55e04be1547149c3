"""The study's own data again, for the features of its queries."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from ...arrays import Ints
from ...data.dataset import number_text
from ...data.messages import with_private_settings
from ...data.preparation import StudyData, prepare
from ...data.typed_table import typed_table
from ...errors import UserError
from ...locations import work_folder
from ...store.reader import Results
from ...study.loading import build_study, load_study
from ...study.paths import anchored
from ...study.surrogates import SurrogateStudy
from ...study.training import is_user_code
from ...workfolder.manifest import read_manifest
from ..cells import typed


@dataclass(frozen=True)
class StudyRows:
    study: SurrogateStudy
    data: StudyData

    def rows(self, ids: list[str]) -> Ints:
        return pd.Index(self.data.dataset.ids).get_indexer(ids)

    @cached_property
    def _cells(self) -> pd.DataFrame | None:
        """The model's columns, as text. Where the user's code got numbers, `pandas.read_csv` reads numbers.

        One "?" or "1,000" would otherwise have `ask` send text to a model that was trained on numbers.
        """
        dataset = self.data.dataset
        if dataset.table is None:
            return None
        if not is_user_code(self.study.model.kind) or (studied := typed_table(dataset)) is None:
            return dataset.table[list(dataset.encoded)]
        cells = dataset.table[dataset.own_columns()].reset_index(drop=True)
        misread = typed(cells).select_dtypes(exclude="number").columns
        for name in misread.intersection(studied.select_dtypes("number").columns):
            cells[name] = studied[name].map(number_text, na_action="ignore").fillna("")
        return cells

    def types(self) -> dict[str, str] | None:
        if self._cells is None:
            return None
        return {name: str(kind) for name, kind in typed(self._cells).dtypes.items()}

    def features(self, ids: list[str]) -> list[dict[str, Any]]:
        """Each sample's label, and its table row as text or its values before scaling."""
        dataset, rows = self.data.dataset, self.rows(ids)
        if self._cells is None:
            content = dataset.features[rows].tolist()
        else:
            content = json.loads(self._cells.iloc[rows].to_json(orient="records"))
        return [
            {"label": label, "features": features}
            for label, features in zip(dataset.written_labels(rows), content, strict=True)
        ]


def read_study_data(results: Results, study_file: str | None = None) -> StudyRows:
    """By the stored settings. Files are in the working folder, or where `study_file` says."""
    record = results.record
    if not (results.kind.estimated and results.kind.trains):
        raise UserError(f"The study {results.name!r} was imported, so it has no features and no model.")
    given = record.settings.given
    if manifest := read_manifest(work_folder(results.path.parent, results.name)):
        given = with_private_settings(given, manifest.settings)
    if study_file is not None:
        given = with_private_settings(given, load_study(study_file)[0].model_dump(mode="json"))
    study = build_study(anchored(given, Path.cwd()))
    assert isinstance(study, SurrogateStudy)
    if study_file is not None:
        study = _relocated(study, study_file)
    remedy = "Name the study's file with --study, or run this in the folder that holds its data."
    try:
        data = prepare(study.data, study.forget, study.secrets, seed=study.seed, share=study.train.share)
    except UserError as error:
        raise UserError(f"The study's data could not be read. {error} {remedy}") from error
    if data.fingerprint != record.fingerprint:
        raise UserError(f"The data found is not what the surrogates were trained on. {remedy}")
    return StudyRows(study, data)


def _relocated(study: SurrogateStudy, study_file: str) -> SurrogateStudy:
    """Only the places of files are taken over: the study may have been run with --set."""
    located = load_study(study_file)[0]
    if not isinstance(located, SurrogateStudy):
        raise UserError(f"--study {study_file} is no study of surrogates. Name the file that was run.")
    places = {"data": ("source", "folder", "exclude"), "forget": ("select",), "model": ("kind",)}
    sections = {}
    for name, keys in places.items():
        theirs = getattr(located, name)
        moved = {key: getattr(theirs, key) for key in keys if key in theirs.model_fields_set}
        if name == "model" and ":" not in study.model.kind:
            moved = {"base": theirs.base} if study.model.base_folder and theirs.base else {}
        sections[name] = getattr(study, name).model_copy(update=moved)
    return study.model_copy(update=sections)
