"""Take a study's name for writing or cleaning: one writer, and no other study overwritten by accident."""

import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..data.messages import with_private_settings
from ..errors import UserError, suggest
from ..files import PARTIAL_SUFFIX, atomic
from ..locations import check_new_name, results_file, work_folder
from .changes import Change, changes
from .layout import TRAINED, UNLEARNED, has_checkpoints
from .lock import locked
from .manifest import Manifest, read_manifest
from .origin import Origin, origin_file
from .status import STATUS_FILE

if TYPE_CHECKING:
    from ..store.record import StudyRecord

_UNLEARNING_KEYS = ("unlearn.", "forget.sizes", "forget.repeats")


@contextmanager
def claim(results: Path, name: str, settings: Mapping[str, Any], replace: bool) -> Iterator[None]:
    """Hold `name` while the study with these portable settings is written."""
    check_new_name(name)
    work = work_folder(results, name)
    with locked(results, name):
        if work.exists() and not work.is_dir():
            raise UserError(f"{work} is in the way of the study's work folder. Choose another --name.")
        manifest = read_manifest(work)
        if not replace:
            require_same_study(results, name, settings)
        clear_leftovers(results, name)
        try:
            yield
            if manifest is not None and manifest.settings.get("kind") != settings.get("kind"):
                _retire(work, manifest)
        finally:
            if work.is_dir() and {path.name for path in work.iterdir()} <= {STATUS_FILE}:
                shutil.rmtree(work, ignore_errors=True)


def begun_with(results: Path, name: str) -> Mapping[str, Any] | None:
    """The settings that the study of this name has recorded, if there is one."""
    work = work_folder(results, name)
    if manifest := read_manifest(work):
        return manifest.settings
    if published := _published(results_file(results, name)):
        return published.settings.root
    # The first release's attribute studies recorded nothing until they were finished.
    return {"kind": "attribute"} if has_checkpoints(work, TRAINED) else None


def record_origin(results: Path, name: str, origin: Origin | None) -> None:
    """After a run that read the data. The caller holds the lock."""
    if origin is None:
        origin_file(results, name).unlink(missing_ok=True)
        return
    staged = origin.settings["kind"] == "surrogates"
    made = read_manifest(work_folder(results, name)) if staged else _published(results_file(results, name))
    assert made is not None
    with atomic(origin_file(results, name)) as partial:
        noted = origin.model_copy(update={"fingerprint": made.fingerprint})
        partial.write_text(noted.model_dump_json(indent=2), encoding="utf-8")


def require_same_study(results: Path, name: str, settings: Mapping[str, Any]) -> None:
    work = work_folder(results, name)
    manifest = read_manifest(work)
    if manifest is not None:
        _refuse(name, _lost_work(work, manifest, settings))
    if not (manifest and manifest.replaces) and (published := _published(results_file(results, name))):
        stored = with_private_settings(published.settings.root, settings)
        _refuse(name, [change for change in changes(stored, settings) if not change.grows])


def require_same_data(results: Path, name: str, source: str, fingerprint: str) -> None:
    """The settings cannot show that a folder of data, or a built-in set, has changed."""
    work = work_folder(results, name)
    manifest = read_manifest(work)
    earlier: Manifest | StudyRecord | None = manifest if has_checkpoints(work, TRAINED) else None
    if earlier is None and not (manifest and manifest.replaces):
        earlier = _published(results_file(results, name))
    if earlier is not None and earlier.fingerprint != fingerprint:
        _refuse(name, [Change("data.source", source, source)])


def _refuse(name: str, differences: list[Change]) -> None:
    if differences:
        listed = "".join(f"  - {difference}\n" for difference in differences)
        raise UserError(
            f"A different study is already called {name!r}:\n{listed}"
            "Give this one another --name, or add --replace, which keeps the checkpoints that still fit."
        )


def clear_leftovers(results: Path, name: str) -> None:
    """Remove the temporary files of a writer that was killed. The caller holds the lock."""
    partial = re.escape(f".{results_file(results, name).name}.") + rf"\d+{re.escape(PARTIAL_SUFFIX)}.*"
    work = work_folder(results, name)
    for path in (
        *(path for path in results.iterdir() if re.fullmatch(partial, path.name)),
        *work.rglob(f".*{PARTIAL_SUFFIX}"),
        *work.glob("*/.tmp*"),
    ):
        with suppress(OSError):
            shutil.rmtree(path) if path.is_dir() else path.unlink()


def _lost_work(work: Path, manifest: Manifest, settings: Mapping[str, Any]) -> list[Change]:
    """The changes that would orphan checkpoints. Those of models or methods left out stay valid."""
    if not has_checkpoints(work, TRAINED):
        return []
    unlearned = has_checkpoints(work, UNLEARNED)
    return [
        change
        for change in changes(with_private_settings(manifest.settings, settings), settings)
        if change.key not in ("train.models", "unlearn.methods")
        and (unlearned or not change.key.startswith(_UNLEARNING_KEYS))
    ]


def _published(path: Path) -> "StudyRecord | None":
    if not path.exists():
        return None
    try:
        from ..store.reader import Results
    except ImportError:
        # A machine without DuckDB cannot overwrite the file either; `audit` will ask again.
        return None
    try:
        with Results(path) as results:
            return results.record
    except UserError as error:
        raise UserError(f"{error} To write over it, add --replace; or choose another --name.") from error


def _retire(work: Path, manifest: Manifest) -> None:
    """Drop the work of a study that one of another kind has replaced."""
    if read_manifest(work) == manifest:
        shutil.rmtree(work, ignore_errors=True)


def folder_bytes(folder: Path) -> int:
    return sum(path.lstat().st_size for path in folder.rglob("*") if path.is_file())


def clean(results: Path, name: str, everything: bool = False) -> int:
    """Returns the bytes freed. The results file stays, unless `everything` goes."""
    work, published = work_folder(results, check_new_name(name)), results_file(results, name)
    if not work.is_dir() and not published.exists() and not origin_file(results, name).exists():
        names = sorted({path.stem for ending in ("work", "duckdb") for path in results.glob(f"*.{ending}")})
        raise UserError(f"There is no work folder of {name!r} in {results}. {suggest(name, names)}")
    folders = [work] if work.is_dir() else []
    files = [path for path in (published, origin_file(results, name)) if everything and path.exists()]
    if not folders and not files:
        return 0
    for path in filter(Path.is_symlink, folders + files):
        raise UserError(f"{path} is a link to {path.resolve()}. Remove that and the link yourself.")
    with locked(results, name):
        freed = sum(map(folder_bytes, folders)) + sum(path.stat().st_size for path in files)
        clear_leftovers(results, name)
        for path in folders + files:
            try:
                shutil.rmtree(path) if path in folders else path.unlink()
            except OSError as error:
                raise UserError(
                    f"Could not remove {path}: {error.strerror}. Check its permissions."
                ) from error
    return freed
