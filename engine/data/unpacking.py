"""A user's file as bytes or arrays, within the size limit and without running anything in it."""

import gzip
import math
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
DEFLATE_RATIO = 1032
"""The most that gzip can shrink anything."""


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
        if len(content) * DEFLATE_RATIO > limits.BYTES:
            with gzip.open(path) as file:
                limits.check_bytes(file.seek(limits.BYTES + 1), f"{path}, unpacked,")
        return gzip.decompress(content)


def read_npz(path: Path) -> dict[str, NDArray[Any]]:
    """Every array of an .npz."""
    with reading(path):
        with path.open("rb") as file:
            if file.read(2) != b"PK":
                raise UserError(f"{path} is not an .npz file. Write it with numpy.savez.")
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
            limits.check_bytes(sum(member.file_size for member in members), f"{path}, unpacked,")
            arrays = {}
            for member in members:
                name = member.filename.removesuffix(".npy")
                with archive.open(member) as file:
                    arrays[name] = _read_array(file, member.file_size, f"The array {name!r} in {path}")
            return arrays


def read_npy(path: Path) -> NDArray[Any]:
    with reading(path), path.open("rb") as file:
        limits.check_bytes(path.stat().st_size, str(path))
        return _read_array(file, path.stat().st_size, str(path))


def _read_array(file: IO[bytes], size: int, what: str) -> NDArray[Any]:
    npy = np.lib.format
    try:
        header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        shape, _, dtype = header(file)
        if dtype.hasobject:
            raise UserError(
                f"{what} holds pickled Python objects, which are never loaded, as they can run code. "
                "Save it as numbers or text, for example with array.astype(str)."
            )
        if math.prod(shape) * dtype.itemsize > size:
            raise ValueError(f"it is too short for its shape {shape}")
        file.seek(0)
        return npy.read_array(file, allow_pickle=False)
    except ValueError as error:
        raise UserError(f"{what} is not a readable array: {error}. Save it again with numpy.") from error
