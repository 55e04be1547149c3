"""The study's own data again, for the features of its queries."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ...arrays import Ints
from ...data.messages import with_private_settings
from ...data.preparation import StudyData, prepare
from ...errors import UserError
from ...locations import work_folder
from ...models.language.encoding import Encoded
from ...models.language.hub import study_tokens
from ...store.reader import Results
from ...study.loading import build_study, load_study
from ...study.paths import anchored, names_function, short_name
from ...study.surrogates import SurrogateStudy
from ...study.training import is_user_code
from ...workfolder.manifest import read_manifest


@dataclass(frozen=True)
class StudyRows:
    study: SurrogateStudy
    data: StudyData

    def rows(self, ids: list[str]) -> Ints:
        return pd.Index(self.data.dataset.ids).get_indexer(ids)

    @property
    def _columns(self) -> list[str]:
        """Names and free text are given only to a model of the user's own, which may read them."""
        dataset = self.data.dataset
        return dataset.own_columns() if is_user_code(self.study.model.kind) else list(dataset.encoded)

    def frame(self, ids: list[str]) -> pd.DataFrame | None:
        """A table's rows as an estimator's `fit` got them."""
        frame = self.data.dataset.frame
        return None if frame is None else frame[self._columns].iloc[self.rows(ids)].reset_index(drop=True)

    def tokens(self, ids: list[str]) -> list[Encoded] | None:
        texts = self.data.dataset.texts
        return None if texts is None else study_tokens(self.study.model, texts[self.rows(ids)])

    def features(self, ids: list[str]) -> list[dict[str, Any]]:
        """Each sample's label, and its table row as text or its values before scaling."""
        dataset, rows = self.data.dataset, self.rows(ids)
        if dataset.table is None:
            content = dataset.features[rows].tolist()
        else:
            content = dataset.table[self._columns].iloc[rows].to_dict("records")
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
    elif any(
        map(
            names_function,
            (*study.data.source, study.data.validation, study.data.exclude, study.forget.select),
        )
    ):
        raise UserError(
            "The study's data comes from your own code, which a results file may not start. Name the study's "
            "file with --study."
        )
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
    places = {
        "data": ("source", "folder", "exclude", "validation"),
        "forget": ("select",),
        "model": ("kind",),
    }
    sections = {}
    for name, keys in places.items():
        theirs = getattr(located, name)
        given = {key: getattr(theirs, key) for key in keys if key in theirs.model_fields_set}
        moved = {key: _place(getattr(getattr(study, name), key), given[key]) for key in given}
        if name == "model" and ":" not in study.model.kind:
            moved = {"base": theirs.base} if study.model.base_folder and theirs.base_folder else {}
        sections[name] = getattr(study, name).model_copy(update=moved)
    own = {short_name(method): method for method in located.unlearn.methods}
    methods = tuple(own.get(short_name(method), method) for method in study.unlearn.methods)
    return study.model_copy(
        update=sections | {"unlearn": study.unlearn.model_copy(update={"methods": methods})}
    )


def _place(ran: Any, written: Any) -> Any:
    """Of a file that the study `ran` with, where its study file has `written` for the same key."""
    if isinstance(ran, tuple):
        return tuple(map(_place, ran, written)) if len(ran) == len(written) else ran
    if not isinstance(ran, str) or not isinstance(written, str):
        return written if ran is None else ran
    if not Path(ran).is_absolute() or not Path(written).is_absolute():
        return ran
    beside = Path(written).with_name(Path(ran).name)
    if beside == Path(written) or (beside.exists() and not Path(ran).exists()):
        return str(beside)
    # Without either, the file may have been renamed since. The data's fingerprint will tell.
    return ran if Path(ran).exists() else written
