"""Corollary 3.5: a certificate from the behavioural map's Jacobian at one reference model."""

from ..arrays import Floats
from .certificates import Certificate, certify


def linearise(jacobian: Floats, displacements: Floats) -> Floats:
    """Eq. 29: J_Q·δ, for J_Q of T × P and δ of … × P."""
    return displacements @ jacobian.T


def taylor_slack(lipschitz: Floats | float, first: Floats | float, second: Floats | float) -> Floats | float:
    """Eq. 30: ε for a pair of endpoints at distances `first` and `second` from the reference."""
    return lipschitz / 2 * (first**2 + second**2)


def local_certificate(
    curiosity: Floats,
    compliance: Floats,
    lipschitz: Floats | float,
    *,
    honest: Floats | float,
    dishonest: Floats | float,
    member: Floats | float,
    absent: Floats | float,
) -> Certificate:
    """Eq. 31, from J_Q·δ_p, J_Q·δ_c, L_Q and each endpoint's distance from the reference.

    δ_pᵀG_Qδ_c is ⟨J_Qδ_p, J_Qδ_c⟩, so the P × P matrix G_Q is never formed.
    """
    slack_p = taylor_slack(lipschitz, member, absent)
    return certify(curiosity, compliance, slack_p, taylor_slack(lipschitz, honest, dishonest))
