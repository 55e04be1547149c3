"""What it takes to repeat a study."""

import shlex
from dataclasses import dataclass

from ..store.kinds import KINDS
from ..store.record import StudyRecord
from ..study.assignments import assignments


@dataclass(frozen=True)
class Recipe:
    command: str
    study_file: str | None
    """The text of study.toml, where the command needs one."""
    files: dict[str, str]
    """The SHA-256 of each of the user's files that the study read."""


def recipe(record: StudyRecord) -> Recipe:
    settings, files = record.settings.given, record.settings.files
    if KINDS[record.kind].trains:
        lines = "".join(f"{key} = {value}\n" for key, value in assignments(settings))
        return Recipe("unlearn-audit run study.toml", lines, files)
    words = ["unlearn-audit", "import", record.source]
    options = [
        shlex.join(["--set", f"{key}={value}"])
        for key, value in assignments(settings)
        if key not in ("kind", "fingerprint")
    ]
    return Recipe(" \\\n  ".join([shlex.join(words), *options]), None, files)
