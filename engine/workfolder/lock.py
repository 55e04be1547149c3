"""One writer for each study name. The system releases the lock when its holder dies."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from ..errors import UserError
from ..files import PRIVATE_FILE, make_folder

# `is_locked` holds the lock for an instant, and must not turn a writer away.
_PATIENCE_SECONDS = 0.5
_LOOKING = threading.Lock()
"""Or two tabs of the dashboard would each take the other's look for a writer."""


def _lock_file(results: Path, name: str) -> Path:
    # Beside the work folder, not in it: `clean` removes that folder while it holds the lock.
    return results / f".{name}.lock"


@contextmanager
def locked(results: Path, name: str) -> Iterator[None]:
    lock = FileLock(_lock_file(results, name), mode=PRIVATE_FILE)
    try:
        make_folder(results)
        lock.acquire(timeout=_PATIENCE_SECONDS)
    except Timeout:
        raise UserError(
            f"Another process is writing the study {name!r}. Wait for it to finish, or choose another --name."
        ) from None
    except OSError as error:
        raise UserError(
            f"Could not write in {results}: {error.strerror or error}. Free some space, or give --results a "
            "folder that you can write to."
        ) from error
    try:
        yield
    finally:
        lock.release()


def is_locked(results: Path, name: str) -> bool:
    """Whether a writer is at work now. False also where this user may not open the lock."""
    path = _lock_file(results, name)
    if not path.exists():
        return False
    try:
        with _LOOKING, FileLock(path, timeout=0, mode=PRIVATE_FILE):
            return False
    except Timeout:
        return True
    except OSError:
        return False
