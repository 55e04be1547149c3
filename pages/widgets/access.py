"""What a reader may see: studies of public data, and with the key in the address all the others too."""

from functools import lru_cache
from pathlib import Path

import streamlit as st

from engine.dashboard_key import KEY, is_key
from engine.errors import UserError
from engine.locations import EXAMPLES, results_folder, work_folder
from engine.store.catalog import describe, results_files
from engine.study.own_data import is_public
from engine.workfolder.manifest import read_manifest
from engine.workfolder.status import WorkStatus, work_statuses

NEEDS_KEY = (
    "A study of your own data or an import needs the key in the address. `unlearn-audit app` prints that "
    "address when it starts."
)
Stamp = tuple[int, int, int]


def has_key() -> bool:
    return is_key(results_folder(), st.query_params.get(KEY, ""))


def visible_files() -> dict[str, Path]:
    """As `results_files`."""
    files = results_files(results_folder())
    return files if has_key() else {name: path for name, path in files.items() if _is_open(path)}


def visible_work() -> list[WorkStatus]:
    found = work_statuses(results_folder())
    if has_key() or not found:
        return found
    files = results_files(results_folder())
    return [work for work in found if _open_work(work.name, files)]


def offer_unlocking() -> None:
    """Says only that something is locked, not what."""
    if has_key():
        return
    files, work = results_files(results_folder()), work_statuses(results_folder())
    if all(map(_is_open, files.values())) and all(_open_work(each.name, files) for each in work):
        return

    def entered() -> None:
        st.query_params[KEY] = st.session_state.pop("typed-key").strip()

    label = "That is not the key" if st.query_params.get(KEY) else "Some studies need the key"
    st.text_input(label, type="password", key="typed-key", on_change=entered, help=NEEDS_KEY)


def stamp(path: Path) -> Stamp:
    """Changes when the file is replaced."""
    try:
        found = path.stat()
    except OSError:
        return 0, 0, 0
    return found.st_ino, found.st_mtime_ns, found.st_size


def _is_open(path: Path) -> bool:
    return _open(path, stamp(path))


@lru_cache(maxsize=1024)
def _open(path: Path, _stamp: Stamp) -> bool:
    if path.parent == EXAMPLES:
        return True
    record = describe(path).record
    return record is not None and is_public(record.settings.root)


def _open_work(name: str, files: dict[str, Path]) -> bool:
    try:
        manifest = read_manifest(work_folder(results_folder(), name))
    except UserError:
        return False
    locked_file = name in files and not _is_open(files[name])
    return manifest is not None and is_public(manifest.settings) and not locked_file
