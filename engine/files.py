"""Files that appear whole or not at all, and that only their owner can read."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import UserError

PARTIAL_SUFFIX = ".partial"
PRIVATE_FILE, PRIVATE_FOLDER = 0o600, 0o700


def make_folder(folder: Path) -> None:
    """Each folder that is missing is made private. One that is there keeps its permissions."""
    for each in reversed([folder, *folder.parents]):
        if not each.is_dir():
            each.mkdir(PRIVATE_FOLDER, exist_ok=True)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary path beside `path`; on success it is flushed to disk and renamed."""
    # In a folder of its own, because DuckDB and safetensors create their files, and logs, as they like.
    partial = path.with_name(f".{path.name}.{os.getpid()}{PARTIAL_SUFFIX}") / "file"
    try:
        make_folder(partial.parent)
        try:
            yield partial
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
            with suppress(PermissionError):  # From a file system that has no permissions.
                partial.chmod(PRIVATE_FILE)
            _replace(partial, path)
        finally:
            shutil.rmtree(partial.parent, ignore_errors=True)
    except OSError as error:
        raise UserError(
            f"Could not write {path}: {error.strerror or error}. Free some space or choose a folder that "
            "you can write to, then run the same command; finished work is kept."
        ) from error


def secret_key(path: Path) -> str:
    """The random key in a private file, which is made at first use."""
    try:
        if not path.exists():
            make_folder(path.parent)
            with suppress(FileExistsError), open(path, "x", opener=_private) as file:
                file.write(secrets.token_hex())
        key = path.read_bytes().decode("latin-1").strip()
    except OSError as error:
        raise UserError(
            f"Could not use {path}: {error.strerror}. Choose a results folder of your own."
        ) from error
    if len(key) < 32:
        raise UserError(f"{path} holds no key. Restore it from a backup, or delete it to get a new one.")
    return key


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, PRIVATE_FILE)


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
