"""A user's file as bytes or arrays, within the size limit and without running anything in it."""

import gzip
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tarfile import TarError
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from ..errors import UserError
from . import limits

GZIP_MAGIC = b"\x1f\x8b"


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn a missing, forbidden or damaged file into a message."""
    try:
        yield
    except FileNotFoundError as error:
        raise UserError(f"There is no file {error.filename or path}. Check the path.") from error
    except (gzip.BadGzipFile, EOFError, zlib.error, zipfile.BadZipFile, TarError) as error:
        raise UserError(f"{path} is damaged or cut short ({error}). Copy or save it again.") from error
    except OSError as error:
        raise UserError(f"Could not read {path}: {error.strerror or error}. Check the path.") from error


def read_bytes(path: Path) -> bytes:
    """The file's content, unpacked if it is gzipped."""
    with reading(path):
        limits.check_bytes(path.stat().st_size, str(path))
        content = path.read_bytes()
        if not content.startswith(GZIP_MAGIC):
            return content
        with gzip.open(path) as file:
            limits.check_bytes(file.seek(limits.BYTES + 1), f"{path}, unpacked,")
        return gzip.decompress(content)


def read_npz(path: Path) -> dict[str, NDArray[Any]]:
    """Every array of an .npz."""
    with reading(path), path.open("rb") as file:
        if file.read(2) != b"PK":
            raise UserError(f"{path} is not an .npz file. Write it with numpy.savez.")
        archive = zipfile.ZipFile(file)
        limits.check_bytes(sum(member.file_size for member in archive.infolist()), f"{path}, unpacked,")
        names = [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
        return {
            name: _read_array(archive.open(f"{name}.npy"), f"The array {name!r} in {path}") for name in names
        }


def read_npy(path: Path) -> NDArray[Any]:
    with reading(path), path.open("rb") as file:
        limits.check_bytes(path.stat().st_size, str(path))
        return _read_array(file, str(path))


def _read_array(file: IO[bytes], what: str) -> NDArray[Any]:
    try:
        return np.lib.format.read_array(file, allow_pickle=False)
    except (ValueError, MemoryError, OverflowError) as error:
        raise UserError(
            f"{what} is not a readable array: {error}. Save it again with numpy, as numbers or text (for "
            "example with array.astype(str)). Pickled objects are never loaded, as they can run code."
        ) from error
