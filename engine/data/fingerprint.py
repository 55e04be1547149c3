"""A short name for the content of a data set."""

import hashlib
import json
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .dataset import Source


def fingerprint(source: Source, *more: NDArray[Any]) -> str:
    """Changes with any value, label or id, or with `more`, but not with how a file was saved or where.

    It is taken before scaling, whose last bits could differ between machines.
    """
    digest = hashlib.sha256()
    words: list[Any] = [source.classes, source.ids.tolist()]
    arrays = [source.labels, *more]
    if isinstance(source.inputs, tuple):
        words += [column.categories for column in source.inputs]
        arrays += [column.values for column in source.inputs]
    else:
        arrays.append(source.inputs)
    digest.update(json.dumps([words, [array.shape for array in arrays]]).encode())
    for array in arrays:
        digest.update(np.ascontiguousarray(array, np.int64 if array.dtype.kind == "i" else None).data)
    return digest.hexdigest()[:16]
