"""Where each unfinished study stands, for `list` and the dashboard."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from ..errors import UserError
from ..files import atomic
from ..progress import Progress
from .lock import is_locked

STATUS_FILE = "status.json"
_SECONDS_BETWEEN_WRITES = 1.0


@dataclass(frozen=True)
class WorkStatus:
    name: str
    kind: str
    stage: str
    """In words, as the progress bar has it."""
    share: float
    """Of that stage, from 0 to 1."""
    live: bool
    """A process is working on it now."""
    published: bool
    """The last command ran to its end and wrote the results file."""
    updated: datetime


def work_statuses(results: Path) -> list[WorkStatus]:
    """One for each work folder, by name."""
    return [_status(folder) for folder in sorted(results.glob("*.work")) if folder.is_dir()]


def _status(folder: Path) -> WorkStatus:
    name, live = folder.stem, is_locked(folder.parent, folder.stem)
    try:
        saved = json.loads((folder / STATUS_FILE).read_text(encoding="utf-8"))
        updated = datetime.fromisoformat(saved["updated"])
        kind, stage, share = str(saved["kind"]), str(saved["stage"]), float(saved["share"])
        if live and saved["published"]:
            # The status is the last run's: this one has not reached its first stage.
            return WorkStatus(name, kind, "Starting", 0.0, live, False, updated)
        return WorkStatus(name, kind, stage, share, live, bool(saved["published"]), updated)
    except (OSError, ValueError, KeyError, TypeError):
        return WorkStatus(name, "", "Starting" if live else "Unknown", 0.0, live, False, datetime.now(UTC))


class RecordedProgress(Progress):
    """Passes progress on, and keeps the work folder's status file up to date."""

    def __init__(self, shown: Progress, folder: Path, kind: str) -> None:
        self._shown, self._file, self._kind = shown, folder / STATUS_FILE, kind
        self._stage, self._total, self._done, self._written = "", 1.0, 0.0, 0.0

    def start(self, stage: str, total: float, done: float = 0) -> None:
        self._shown.start(stage, total, done)
        self._stage, self._total, self._done = stage, total, done
        self._write()

    def advance(self, units: float = 1) -> None:
        self._shown.advance(units)
        self._done += units
        if time.monotonic() - self._written > _SECONDS_BETWEEN_WRITES:
            self._write()

    def note(self, text: str) -> None:
        self._shown.note(text)

    def finish(self, stage: str, published: bool) -> None:
        self._stage, self._done = stage, self._total
        self._write(published)

    def _write(self, published: bool = False) -> None:
        self._written = time.monotonic()
        status = {
            "kind": self._kind,
            "stage": self._stage,
            "share": min(1.0, self._done / self._total) if self._total else 1.0,
            "published": published,
            "updated": datetime.now(UTC).isoformat(timespec="seconds"),
        }
        # A full disk should stop a study at its next checkpoint, not in the middle of a group.
        with suppress(UserError), atomic(self._file) as partial:
            partial.write_text(json.dumps(status), encoding="utf-8")
