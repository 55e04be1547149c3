"""Theorem 3.1: how an audit's accuracy transfers to leakage.

Distances are whitened, that is, divided by σ. Every function broadcasts, keeps its inputs'
floating type and passes NaN through.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import erf, erfc, erfcinv

from ..arrays import Floats

_ROOT_EIGHT = 8**0.5


def advantage(distance: ArrayLike) -> Floats:
    """Eq. 16: β = 2Φ(d/2) − 1, which is Eq. 12 for d = ‖p‖/σ."""
    return erf(np.asarray(distance) / _ROOT_EIGHT)


def error(distance: ArrayLike) -> Floats:
    """Eq. 16 and 18: the least α + α′ of any test, 2(1 − Φ(d/2)), for d = ‖c‖/σ."""
    return erfc(np.asarray(distance) / _ROOT_EIGHT)


def separation(error: ArrayLike) -> Floats:
    """The distance 2·q_e that an audit with this error must have: the inverse of `error`.

    An error above 1 is worse than guessing and forces no separation. An error that has
    underflowed to 0 counts as the smallest positive one: infinity would turn any γ into β = 1.
    """
    given = np.asarray(error) * 1.0
    return _ROOT_EIGHT * np.abs(erfcinv(np.clip(given, np.finfo(given.dtype).tiny, 1)))


def bound(gamma: ArrayLike, error: ArrayLike) -> Floats:
    """Eq. 13: β ≥ 2Φ(γ·q_e) − 1."""
    return advantage(np.multiply(gamma, separation(error)))


def bound_linear(gamma: ArrayLike, error: ArrayLike) -> Floats:
    """Eq. 14: β ≥ min(γ, 1)(1 − e)."""
    return np.minimum(gamma, 1) * np.maximum(np.subtract(1, error), 0)
