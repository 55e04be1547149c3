"""Corollary 3.6: the geometry of a convex model, to first order, from gradients and the Hessian.

P counts weights and T queries. `target` is ḡ (… × P) and `forget` is Ḡ (P). Eq. 50 and 51 are
Lemma 3.3's bounds, in `certificates`.
"""

import numpy as np

from ..arrays import Floats
from .local import linearise, taylor_slack
from .vectors import cosine, length, ratio, transfer_coefficient


def whitener(hessian: Floats) -> Floats:
    """H^(−1/2). A row of gradients times it is ḡ or Ḡ (Eq. 39); J_Q times it has rows h_x (Eq. 42)."""
    values, vectors = np.linalg.eigh(hessian)
    return (vectors / np.sqrt(values)) @ vectors.T


def hessian_alignment(target: Floats, forget: Floats) -> Floats:
    """Eq. 40: ρ."""
    return cosine(target, forget)


def mechanism_coefficient(target: Floats, forget: Floats, eta: Floats | float) -> Floats:
    """Eq. 41: κ. NaN at η = 1 and where Ḡ = 0."""
    return ratio(transfer_coefficient(target, forget), np.abs(1 - eta))


def seen_by_queries(whitened_jacobian: Floats, whitened: Floats) -> Floats:
    """J_Q·H^(−1/2)·v. Its length is ‖v‖ in the metric M_Q of Eq. 42, which is never formed."""
    return linearise(whitened_jacobian, whitened)


def compliance_proxy(whitened_jacobian: Floats, forget: Floats, eta: float, samples: int) -> Floats:
    """Eq. 43: c̃. Its length is Eq. 44."""
    return (1 - eta) / samples * seen_by_queries(whitened_jacobian, forget)


def curiosity_proxy(whitened_jacobian: Floats, target: Floats, samples: int) -> Floats:
    """Eq. 43: p̃. Its length is Eq. 44."""
    return -seen_by_queries(whitened_jacobian, target) / samples


def query_alignment(whitened_jacobian: Floats, target: Floats, forget: Floats) -> Floats:
    """Eq. 45: ρ_Q."""
    return cosine(seen_by_queries(whitened_jacobian, target), seen_by_queries(whitened_jacobian, forget))


def query_coefficient(
    whitened_jacobian: Floats, target: Floats, forget: Floats, eta: Floats | float
) -> Floats:
    """Eq. 46: λ_conv, which is κ in the queries' metric."""
    seen = seen_by_queries(whitened_jacobian, target)
    return mechanism_coefficient(seen, seen_by_queries(whitened_jacobian, forget), eta)


def orthogonal_proxy_norm(curiosity: Floats, rho_q: Floats) -> Floats:
    """Eq. 47: ‖p̃⊥‖, from p̃ and ρ_Q."""
    return length(curiosity) * np.sqrt(1 - rho_q**2)


def convex_slack(
    lipschitz: float,
    jacobian_norm: float,
    remainder: Floats | float,
    first: Floats | float,
    second: Floats | float,
) -> Floats | float:
    """Eq. 49, for endpoints at distances `first` and `second` from θ; Eq. 48 is `certify` with it.

    `remainder` is how far the pair's displacement is from its first-order form: R_θ for ε_p. For
    ε_c it is zero under Eq. 35, the paper's case, and positive under any other way of unlearning.
    """
    return jacobian_norm * remainder + taylor_slack(lipschitz, first, second)
