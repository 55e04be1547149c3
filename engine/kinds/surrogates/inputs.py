"""Copies of the user's lists that the audit reads, so that a work folder can be audited on its own."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...files import atomic
from ...study.paths import FILES, PATH_KEYS, anchored
from ...study.surrogates import SurrogateStudy
from ...workfolder.manifest import Manifest


def keep_inputs(study: SurrogateStudy, work: Path) -> None:
    for section, key, path in _named(study.model_dump()):
        with atomic(_copy(work, section, key, path)) as copy:
            shutil.copyfile(path, copy)


def stored_settings(manifest: Manifest, work: Path) -> dict[str, Any]:
    """A work folder's settings, naming its own copies. Other files are looked for in the working folder."""
    settings = anchored({key: value for key, value in manifest.settings.items() if key != FILES}, Path.cwd())
    for section, key, path in _named(settings):
        settings[section][key] = str(_copy(work, section, key, path).absolute())
    return settings


def _named(settings: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    for dotted in PATH_KEYS:
        section, key = dotted.split(".")
        if path := settings.get(section, {}).get(key):
            yield section, key, path


def _copy(work: Path, section: str, key: str, path: str) -> Path:
    return work / "inputs" / f"{section}.{key}" / Path(path).name
