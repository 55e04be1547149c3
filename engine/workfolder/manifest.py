"""Which study a work folder belongs to: its `study.json`, and copies of the lists that its audit reads."""

import json
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from ..errors import UserError
from ..files import atomic
from ..study.loading import as_recorded
from ..study.paths import FILES, PATH_KEYS, anchored, portable
from ..study.section import Section

FORMAT = 1
MANIFEST_FILE = "study.json"


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: int = FORMAT
    settings: dict[str, Any]
    """Portable: file names and content hashes, no paths."""
    fingerprint: str
    """Of the data, so that the checkpoints can be found where the data is not at hand."""
    code: dict[str, str] = {}
    """The content hash of each `file.py:function`, for the same reason."""
    replaces: bool = False
    """A stage ran with --replace, and the results file is still the earlier study's."""

    def save(self, folder: Path) -> None:
        with atomic(folder / MANIFEST_FILE) as partial:
            partial.write_text(self.model_dump_json(indent=2), encoding="utf-8")


def read_manifest(folder: Path) -> Manifest | None:
    path = folder / MANIFEST_FILE
    try:
        saved = json.loads(path.read_text(encoding="utf-8"))
        if saved["format"] > FORMAT:
            raise UserError(
                f"{folder} is a work folder of format {saved['format']}, and this version reads up to "
                f"{FORMAT}. Upgrade unlearn-audit, or choose another --name."
            )
        return Manifest.model_validate(saved)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UserError(
            f"{path} is damaged or unreadable. Delete that one file and run the same command: the "
            "checkpoints that fit the study are reused."
        ) from error


def write_manifest(
    work: Path, study: Section, fingerprint: str, code: Mapping[str, str], replace: bool
) -> None:
    settings, earlier = portable(study), read_manifest(work)
    # Files that are not at hand keep the hashes that they had.
    known = earlier.settings.get(FILES, {}) if earlier else {}
    for key, files in settings.get(FILES, {}).items():
        for name in files:
            files[name] = files[name] or known.get(key, {}).get(name)
    for section, key, path in _lists(study.model_dump()):
        with atomic(_copy(work, section, key, path)) as copy:
            shutil.copyfile(path, copy)
    replaces = replace or (earlier is not None and earlier.replaces)
    Manifest(settings=settings, fingerprint=fingerprint, code=dict(code), replaces=replaces).save(work)


def stored_settings(manifest: Manifest, work: Path) -> dict[str, Any]:
    """A work folder's settings, naming its own copies. Other files are looked for in the working folder."""
    settings = anchored(as_recorded(manifest.settings), Path.cwd())
    for section, key, path in _lists(settings):
        settings[section][key] = str(_copy(work, section, key, path).absolute())
    return settings


def _lists(settings: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    for dotted in PATH_KEYS:
        section, key = dotted.split(".")
        if path := settings.get(section, {}).get(key):
            yield section, key, path


def _copy(work: Path, section: str, key: str, path: str) -> Path:
    return work / "inputs" / f"{section}.{key}" / Path(path).name
