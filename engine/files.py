"""Files that appear whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import UserError

PARTIAL_SUFFIX = ".partial"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary path beside `path`; on success it is flushed to disk and renamed."""
    partial = path.with_name(f".{path.name}.{os.getpid()}{PARTIAL_SUFFIX}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
            _replace(partial, path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(
            f"Could not write {path}: {error.strerror or error}. Free some space or choose a folder that "
            "you can write to, then run the same command; finished work is kept."
        ) from error


def _replace(partial: Path, path: Path) -> None:
    try:
        partial.replace(path)
    except PermissionError as error:
        if not path.is_file():
            raise
        # The folder took the partial file, so it is the old file that stands in the way.
        raise UserError(
            f"Could not replace {path}: it is read-only or, on Windows, open in another program, such as the "
            "dashboard. Close that, then run the same command; finished work is kept."
        ) from error
