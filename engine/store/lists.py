"""Matrices as list columns, a row a list."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


def lists(rows: NDArray[np.generic]) -> pa.Array:
    offsets = np.arange(len(rows) + 1, dtype=np.int64) * rows.shape[1]
    return pa.LargeListArray.from_arrays(offsets, np.ascontiguousarray(rows).ravel())


def matrix(column: pa.ChunkedArray) -> np.ndarray:
    return np.asarray(column.combine_chunks().flatten().to_numpy(zero_copy_only=False)).reshape(
        len(column), -1
    )
