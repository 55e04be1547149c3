"""Definition 7, Lemma 3.3 and Corollary 3.4: what an approximate geometry proves about leakage."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Bools, Floats
from .transfer import advantage, error
from .vectors import length, ratio, transfer_coefficient


@dataclass(frozen=True)
class Certificate:
    coefficient: Floats
    """λ_Q; NaN where c̃ = 0."""
    uncertainty: Floats
    """U_Q."""


def certify(curiosity: Floats, compliance: Floats, slack_p: ArrayLike, slack_c: ArrayLike) -> Certificate:
    """Eq. 21 and 22, from proxies p̃ and c̃ (… × T) that lie within ε_p and ε_c of p and c."""
    coefficient = transfer_coefficient(curiosity, compliance)
    return Certificate(coefficient, coefficient * np.asarray(slack_c) + np.asarray(slack_p))


def tightest_slack(exact: Floats, proxy: Floats) -> Floats:
    """The least ε for which Eq. 20 holds."""
    return length(exact - proxy)


def certified_bound(certificate: Certificate, separation: ArrayLike, sigma: ArrayLike) -> Floats:
    """Eq. 23 and 50, for an audit whose error e gives `separation` = 2·q_e."""
    distance = certificate.coefficient * np.asarray(separation) - certificate.uncertainty / np.asarray(sigma)
    return advantage(np.maximum(distance, 0))


def certified_bound_linear(certificate: Certificate, error: ArrayLike, sigma: ArrayLike) -> Floats:
    """Eq. 24 and 51."""
    forced = np.minimum(certificate.coefficient, 1) * np.subtract(1, error)
    return np.maximum(forced - certificate.uncertainty / np.multiply(sigma, np.sqrt(2 * np.pi)), 0)


def bites(certificate: Certificate, separation: ArrayLike, sigma: ArrayLike) -> Bools:
    """Eq. 25: whether Eq. 23 is positive. Where it is not, the certificate is vacuous."""
    return certificate.coefficient * np.multiply(separation, sigma) > certificate.uncertainty


def error_threshold(certificate: Certificate, sigma: ArrayLike) -> Floats:
    """Eq. 26: the error below which the certificate bites. It is 0, never, where λ_Q = 0."""
    distance = ratio(certificate.uncertainty, certificate.coefficient * np.asarray(sigma))
    return np.where(certificate.coefficient == 0, 0.0, error(distance))
