"""The key that the dashboard asks for before it shows a study of the user's own data."""

import os
import secrets
from contextlib import suppress
from pathlib import Path

from .errors import UserError
from .files import atomic

KEY = "key"
"""Its name in the address."""
KEY_FILE = ".dashboard-key"
_BYTES = 24
_unwritten: dict[Path, str] = {}
"""For results folders that cannot keep one. These last as long as the process."""


def dashboard_key(results: Path) -> str:
    """The results folder's key, made now if it has none that only this user can have seen."""
    path = results.absolute() / KEY_FILE
    if key := _read(path) or _unwritten.get(path):
        return key
    key = secrets.token_hex(_BYTES)
    with suppress(UserError), atomic(path) as partial:
        partial.write_text(key, encoding="ascii")
    return _read(path) or _unwritten.setdefault(path, key)


def is_key(results: Path, given: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), dashboard_key(results).encode())


def _read(path: Path) -> str | None:
    try:
        found, key = path.stat(), path.read_text(encoding="ascii").strip()
    except (OSError, ValueError):
        return None
    exposed = os.name == "posix" and (found.st_uid != os.getuid() or found.st_mode & 0o077)
    return key if len(key) == 2 * _BYTES and key.isalnum() and not exposed else None
