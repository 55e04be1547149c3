"""The files that a study names: finding them, and recording them without saying where they were."""

import hashlib
import re
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from .code_files import sources_hash
from .data import names_path

PATH_KEYS = ("audit.queries", "defence.allowed")
"""Keys whose value is always a path, beside those of [data] and [forget]."""

FILES = "files"
"""The entry of portable settings that holds, for each key, its files' names and content hashes."""

_CODE = re.compile(r"(?P<file>.+\.py)(?P<function>:\w+)")


def anchored(settings: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """`settings` with every path made absolute, taking relative ones from `folder`."""
    changed: dict[str, Any] = _map_paths(
        settings, lambda _, path: str((folder / Path(path).expanduser()).absolute())
    )
    return changed


def portable(study: BaseModel) -> dict[str, Any]:
    """The settings as JSON values, fit to share: file names and content hashes in place of paths."""
    hashes: dict[str, dict[str, str | None]] = {}

    def shorten(key: str, path: str) -> str:
        name, files = Path(path).name, hashes.setdefault(key, {})
        content = (sources_hash if name.endswith(".py") else content_hash)(Path(path))
        # Files of one name in different folders, such as 2023/rows.csv and 2024/rows.csv.
        twin = files.get(name, content) != content
        files[f"{name} ({len(files) + 1})" if twin else name] = content
        return name if key in PATH_KEYS or names_path(key, name) or name.endswith(".py") else f"./{name}"

    # data.folder says where this machine keeps a built-in data set, not which data it is.
    dumped = study.model_dump(mode="json", exclude={"data": {"folder", "download"}})
    settings: dict[str, Any] = _map_paths(dumped, shorten)
    return {**settings, FILES: hashes} if hashes else settings


def names_function(value: object) -> bool:
    return bool(_CODE.fullmatch(str(value)))


def short_name(value: str) -> str:
    """`file.py:function` without its folder; any other value as it is."""
    code = _CODE.fullmatch(value)
    return Path(code["file"]).name + code["function"] if code else value


def code_hash(value: str) -> str | None:
    """The content hash of the file in `file.py:function` and its siblings; None for any other value."""
    code = _CODE.fullmatch(value)
    return sources_hash(Path(code["file"])) if code else None


def content_hash(path: Path) -> str | None:
    """SHA-256 of a file, or of the files that a `*` pattern matches; None for a folder or a missing file."""
    try:
        if "*" in path.name and not path.exists():
            parts = [content_hash(match) for match in sorted(path.parent.glob(path.name))]
            return hashlib.sha256(str(parts).encode()).hexdigest() if parts else None
        status = path.stat()
        return _hash_file(path, status.st_size, status.st_mtime_ns) if path.is_file() else None
    except (OSError, ValueError):
        return None


@cache
def _hash_file(path: Path, _size: int, _modified: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _map_paths(value: Any, change: Callable[[str, str], str], key: str = "") -> Any:
    if isinstance(value, Mapping):
        prefix = f"{key}." if key else ""
        return {name: _map_paths(item, change, prefix + name) for name, item in value.items()}
    if isinstance(value, list):
        return [_map_paths(item, change, key) for item in value]
    if not isinstance(value, str) or not value:
        return value
    if code := _CODE.fullmatch(value):
        return change(key, code["file"]) + code["function"]
    if key in PATH_KEYS or names_path(key, value):
        return change(key, value)
    return value
