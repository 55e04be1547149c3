"""The studies in a results folder, and the bundled examples beside them."""

from dataclasses import dataclass
from pathlib import Path

from ..errors import UserError, suggest
from ..locations import EXAMPLES, work_folder
from .reader import Results
from .record import StudyRecord

FIRST_EXAMPLE = "example-quick"
"""The one that the dashboard opens with, until the user has a study."""


@dataclass(frozen=True)
class Entry:
    name: str
    path: Path
    record: StudyRecord | None
    problem: str | None = None
    """Why the file does not open, where it has no record."""

    @property
    def bundled(self) -> bool:
        return self.path.parent == EXAMPLES


def results_files(results: Path) -> dict[str, Path]:
    """By name: the user's studies, newest first, then the examples."""
    own = sorted(results.glob("*.duckdb"), key=_modified, reverse=True)
    files = {path.stem: path for path in own if not path.name.startswith(".")}
    examples = sorted(EXAMPLES.glob("*.duckdb"), key=lambda path: (path.stem != FIRST_EXAMPLE, path.stem))
    return files | {path.stem: path for path in examples if path.stem not in files}


def describe(path: Path) -> Entry:
    try:
        with Results(path) as results:
            return Entry(path.stem, path, results.record)
    except UserError as error:
        return Entry(path.stem, path, None, str(error))


def open_study(results: Path, name: str) -> Results:
    """The study of that name, or the results file at that path."""
    files = results_files(results)
    if name in files:
        return Results(files[name])
    if name.endswith(".duckdb") and Path(name).is_file():
        return Results(Path(name))
    if name and Path(name).name == name and work_folder(results, name).is_dir():
        raise UserError(
            f"The study {name!r} is not finished. Run the command that started it again to resume."
        )
    raise UserError(
        f"There is no study {name!r} in {results}. {suggest(name, files)} "
        "`unlearn-audit list` shows the studies, and --results names another folder."
    )


def _modified(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except OSError:
        return 0
