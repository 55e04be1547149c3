"""Read an import file. Nothing in it is ever unpickled."""

import zipfile
import zlib
from pathlib import Path

import numpy as np

from ..errors import UserError
from .arrays import Arrays


def read_npz(path: Path) -> Arrays:
    if not zipfile.is_zipfile(path):
        raise UserError(
            f"{path.name} is not an .npz archive, or is cut short. Save the arrays with "
            "numpy.savez(path, honest=…, dishonest=…, eta=…, member=…)."
        )
    arrays = {}
    with np.load(path, allow_pickle=False) as archive:
        for name in archive.files:
            try:
                arrays[name] = np.asarray(archive[name])
            except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
                pickled = "allow_pickle" in str(error)
                raise UserError(
                    f"The array {name!r} in {path.name} holds Python objects, which are never loaded because "
                    "they can run code. Save it as numbers or text, for example with .astype(str)."
                    if pickled
                    else f"The array {name!r} in {path.name} is damaged ({error}). Save or copy the file again."
                ) from error
    return arrays
