"""The studies on offer: choosing one, opening it once for all readers, and noticing new ones."""

from collections.abc import Callable, Hashable
from functools import lru_cache
from pathlib import Path
from typing import Any

import streamlit as st

from engine.errors import UserError, suggest
from engine.locations import results_folder
from engine.reading.view import AXES, View, checked
from engine.store.catalog import describe
from engine.store.kinds import KINDS
from engine.store.reader import Results
from engine.store.record import StudyRecord

from .access import NEEDS_KEY, Stamp, has_key, stamp, visible_files, visible_work
from .memory import once
from .text import plain

SECONDS_BETWEEN_LOOKS = 3
_OF_ONE_STUDY = ("sample", "label", "against", "after")
_TYPES: dict[str, Any] = {"eta": float, "sigma": float, "budget": int}


def study_names() -> list[str]:
    return list(visible_files())


def records() -> dict[str, StudyRecord]:
    """Of each study that opens."""
    return once(_records, *((path, stamp(path)) for path in visible_files().values()))


def _records(*files: tuple[Path, Stamp]) -> dict[str, StudyRecord]:
    entries = (describe(path) for path, _ in files)
    return {entry.name: entry.record for entry in entries if entry.record and entry.record.kind in KINDS}


def is_running(name: str) -> bool:
    return any(work.live and work.name == name for work in visible_work())


def opened(name: str) -> Results:
    """Shared between readers, and the same object until the file is replaced: do not close it."""
    # Not `open_study`, which also takes a path: an address must reach nothing outside the folder.
    files = visible_files()
    if name in files:
        st.session_state.setdefault("opened", set()).add(name)
        return _opened(files[name], stamp(files[name]))
    if work := next((each for each in visible_work() if each.name == name), None):
        if work.published:
            raise UserError(
                f"The results file of {name!r} was removed. Choose another study, or make it again with "
                f"`unlearn-audit run {name}`."
            )
        if not work.live:
            raise UserError(f"The study {name!r} was stopped before it finished. Run it again to resume it.")
        raise UserError(f"The study {name!r} is not finished. It will open here when it is.")
    if name in st.session_state.get("opened", ()) and has_key():
        raise UserError(f"The results file of {name!r} was removed. Choose another study.")
    # Without the key, the same words whether or not there is such a study.
    where = "here." if has_key() else f"that is open to everyone. {NEEDS_KEY}"
    raise UserError(f"There is no study {name!r} {where} {suggest(name, files)}")


def choose_study() -> str | None:
    """The study that the address names, else the newest that opens. None if there is none."""
    names = study_names()
    name = st.query_params.get("study") or next(filter(_opens, names), None)
    if name is not None and "study" not in st.query_params:
        # The newest study changes, and an address must keep its meaning.
        st.query_params["study"] = name

    def changed() -> None:
        _switch("study", "", _OF_ONE_STUDY)

    _picker("Study", "study", name, changed)
    return name


def choose_other(first: str) -> str:
    """The study that the address names as `other`, else the newest but `first`, else `first` again."""
    names = study_names()
    if not st.query_params.get("other"):
        st.query_params["other"] = next((name for name in names if name != first and _opens(name)), first)
    name = st.query_params["other"]

    def changed() -> None:
        _switch("other", "other_", ())

    _picker("Study B", "other", name, changed)
    return name


def folder_state() -> Hashable:
    """Changes whenever the list of studies would."""
    work = [(each.name, each.stage, each.share, each.live) for each in visible_work()]
    return results_folder(), *_stamps().items(), *work


def watch_folder() -> None:
    """Show the stage of each running study, and redraw the page when a results file comes or goes."""
    st.session_state["files"] = _files()
    _watch()


@st.fragment(run_every=SECONDS_BETWEEN_LOOKS)
def _watch() -> None:
    if _files() != st.session_state["files"]:
        st.rerun()
    for work in visible_work():
        if work.live:
            st.progress(min(max(work.share, 0.0), 1.0), f"**{plain(work.name)}** · {plain(work.stage)}")


def _switch(key: str, prefix: str, dropped: tuple[str, ...]) -> None:
    """Go to the study that was picked, with every choice that still means something there."""
    st.query_params[key] = name = st.session_state[key]
    for parameter in dropped:
        st.query_params.pop(parameter, None)
    for axis in AXES:
        try:
            if (given := st.query_params.get(prefix + axis)) is not None:
                checked(opened(name), View(**{axis: _TYPES.get(axis, str)(given)}))
        except (UserError, ValueError):
            del st.query_params[prefix + axis]


def _picker(label: str, key: str, name: str | None, changed: Callable[[], None]) -> None:
    names = study_names()
    st.session_state[key] = name if name in names else None
    st.selectbox(label, names, index=0 if name in names else None, key=key, on_change=changed)


@lru_cache(maxsize=8)
def _opened(path: Path, _stamp: Stamp) -> Results:
    return Results(path)


def _opens(name: str) -> bool:
    try:
        opened(name)
    except UserError:
        return False
    return True


def _files() -> object:
    return _stamps(), is_running(st.query_params.get("study", ""))


def _stamps() -> dict[str, Stamp]:
    return {name: stamp(path) for name, path in visible_files().items()}
