"""Remove a study's work folder."""

import shutil
from pathlib import Path

from ..errors import UserError, suggest
from ..locations import check_new_name, results_file, work_folder
from .claim import clear_leftovers
from .lock import locked


def folder_bytes(folder: Path) -> int:
    return sum(path.lstat().st_size for path in folder.rglob("*") if path.is_file())


def clean(results: Path, name: str) -> int:
    """Returns the bytes freed. The results file stays."""
    work = work_folder(results, check_new_name(name))
    if not work.is_dir():
        if results_file(results, name).exists():
            return 0
        names = sorted(folder.stem for folder in results.glob("*.work"))
        raise UserError(f"There is no work folder of {name!r} in {results}. {suggest(name, names)}")
    if work.is_symlink():
        raise UserError(f"{work} is a link to {work.resolve()}. Remove that folder and the link yourself.")
    with locked(results, name):
        freed = folder_bytes(work)
        clear_leftovers(results, name)
        try:
            shutil.rmtree(work)
        except OSError as error:
            raise UserError(f"Could not remove {work}: {error.strerror}. Check its permissions.") from error
    return freed
