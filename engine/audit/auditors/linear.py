"""Scores that are sums over the queries, at every budget for little more than the cost of the largest."""

import ctypes
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.linalg import cython_blas

from ...arrays import Floats


def _blas(name: str, arguments: int) -> "ctypes._CFunctionType":
    """SciPy's Python wrappers hold the interpreter lock, which would leave all threads but one waiting."""
    capsule = cython_blas.__pyx_capi__[name]
    label = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
    address = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    found = address(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, label(capsule))
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * arguments)(found)


_SGER = _blas("sger", 9)
_UNIT, _ONE = ctypes.byref(ctypes.c_int(1)), ctypes.byref(ctypes.c_float(1))


def running_scores(weights: Floats, responses: Floats, counts: Sequence[int]) -> Iterator[Floats]:
    """C × m: weight × response, summed over each of the ascending `counts` of first queries.

    `weights` is T × C and `responses` T × m. One array is updated and given each time.
    """
    weights, responses = (np.ascontiguousarray(each, np.float32) for each in (weights, responses))
    if not len(weights) == len(responses) >= max(counts):
        raise ValueError("There must be a weight and a response for each query.")
    total, done = np.empty((weights.shape[1], responses.shape[1]), np.float32), -2
    secrets, models = (ctypes.byref(ctypes.c_int(size)) for size in total.shape)
    x, y, a = responses.ctypes.data, weights.ctypes.data, total.ctypes.data
    for count in counts:
        if count == done + 1:
            # Adds one outer product in place, and rounds as the whole product does.
            row_x, row_y = x + done * responses.shape[1] * 4, y + done * weights.shape[1] * 4
            _SGER(models, secrets, _ONE, row_x, _UNIT, row_y, _UNIT, a, models)
        elif count != done:
            np.matmul(weights[:count].T, responses[:count], out=total)
        done = count
        yield total
