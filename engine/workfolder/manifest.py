"""A work folder's `study.json`: which study its checkpoints belong to."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from ..errors import UserError
from ..files import atomic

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
