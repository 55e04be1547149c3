"""Definition 6: the compliance and curiosity vectors, and how one lies along the other.

The last axis runs over queries and the others broadcast. What is undefined is NaN.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats


def displacement(first: Floats, second: Floats) -> Floats:
    """Eq. 8 and 59 on responses, Eq. 28 on weights: honest − dishonest, or secret on − secret off."""
    return first - second


def length(vectors: Floats) -> Floats:
    return np.sqrt(np.vecdot(vectors, vectors))


def ratio(numerator: ArrayLike, denominator: ArrayLike) -> Floats:
    """The quotient, and NaN where the denominator is zero."""
    return np.divide(numerator, np.where(np.equal(denominator, 0), np.nan, denominator))


def cosine(first: Floats, second: Floats) -> Floats:
    return np.clip(ratio(np.vecdot(first, second), length(first) * length(second)), -1, 1)


def projection(curiosity: Floats, compliance: Floats) -> Floats:
    """a_Q of Eq. 10."""
    return ratio(np.vecdot(curiosity, compliance), np.vecdot(compliance, compliance))


def transfer_coefficient(curiosity: Floats, compliance: Floats) -> Floats:
    """Eq. 9: γ_Q, and Eq. 59 for any binary secret. By Eq. 11, ‖p‖ ≥ γ‖c‖."""
    return np.abs(projection(curiosity, compliance))


@dataclass(frozen=True)
class Decomposition:
    """Eq. 10: p = along·c + p⊥, with p⊥ ⊥ c."""

    along: Floats
    c_norm: Floats
    p_norm: Floats
    p_perp_norm: Floats

    @property
    def gamma(self) -> Floats:
        return np.abs(self.along)


def decompose(curiosity: Floats, compliance: Floats) -> Decomposition:
    """Eq. 10. Where c = 0 nothing lies along it, so p⊥ is all of p."""
    along = projection(curiosity, compliance)
    rest = curiosity - np.nan_to_num(along)[..., None] * compliance
    return Decomposition(along, length(compliance), length(curiosity), length(rest))
