"""Scores that are sums over the queries, at every budget for little more than the cost of the largest."""

import ctypes
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.linalg import cython_blas

from ...arrays import Floats, Ints


def _blas(name: str, arguments: int) -> "ctypes._CFunctionType":
    """SciPy's Python wrappers hold the interpreter lock, which would leave all threads but one waiting."""
    capsule = cython_blas.__pyx_capi__[name]
    label = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
    address = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    found = address(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, label(capsule))
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * arguments)(found)


_SGER = _blas("sger", 9)
_UNIT, _ONE = ctypes.byref(ctypes.c_int(1)), ctypes.byref(ctypes.c_float(1))


def running_scores(
    weights: Floats, responses: Floats, orders: Ints, counts: Sequence[int]
) -> Iterator[Floats]:
    """C × m: weight × response, summed over each order's first queries, for each of the ascending `counts`.

    `weights` is U × C and `responses` U × m, and `orders` names their rows. One array is updated and given
    each time.
    """
    weights, responses = (np.ascontiguousarray(each, np.float32) for each in (weights, responses))
    if len(weights) != len(responses) or ((orders < 0) | (orders >= len(weights))).any():
        raise ValueError("There must be a weight and a response for each query.")
    total = np.empty((weights.shape[1], responses.shape[1]), np.float32)
    secrets, models = (ctypes.byref(ctypes.c_int(size)) for size in total.shape)
    x, y = ((each.ctypes.data + orders * each.shape[1] * 4).tolist() for each in (responses, weights))
    a = total.ctypes.data
    for order, rows_x, rows_y in zip(orders, x, y, strict=True):
        done = 0
        if counts[0] <= 1:
            total.fill(0)
        for count in counts:
            if count == done + 1:
                # Adds one outer product in place, and rounds as the whole product does.
                _SGER(models, secrets, _ONE, rows_x[done], _UNIT, rows_y[done], _UNIT, a, models)
            elif count != done:
                np.matmul(weights.take(order[:count], 0).T, responses.take(order[:count], 0), out=total)
            done = count
            yield total
