"""What one audit leaks about each target: exactly, by Theorem 3.1's bounds, and by certificate."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...arrays import Floats
from ...theory import certificates, influence, transfer
from ...theory.certificates import Certificate, certify, tightest_slack
from ...theory.vectors import decompose, length, ratio
from .endpoints import Endpoints
from .samples import Samples


@dataclass(frozen=True)
class Vectors:
    """Exact and first-order vectors: p is S × T and c is T."""

    curiosity: Floats
    compliance: Floats
    curiosity_proxy: Floats
    compliance_proxy: Floats

    def columns(self) -> dict[str, Floats]:
        """Eq. 9 and 10, and the U_Q of the tightest certificate: that from the proxies' true errors."""
        parts = decompose(self.curiosity, self.compliance)
        slack_p = tightest_slack(self.curiosity, self.curiosity_proxy)
        slack_c = tightest_slack(self.compliance, self.compliance_proxy)
        tight = certify(self.curiosity_proxy, self.compliance_proxy, slack_p, slack_c)
        return {
            "gamma": parts.gamma,
            "p_norm": parts.p_norm,
            "p_perp_norm": parts.p_perp_norm,
            "c_norm": parts.c_norm,
            "uncertainty_tight": tight.uncertainty,
        }


def vectors(endpoints: Endpoints, queries: Samples, eta: float) -> Vectors:
    seen, count = endpoints.whitened_jacobian(queries), len(endpoints.samples)
    return Vectors(
        endpoints.curiosity(queries),
        endpoints.compliance(queries, eta),
        influence.curiosity_proxy(seen, endpoints.target_gradients, count),
        influence.compliance_proxy(seen, endpoints.forget_gradient, eta, count),
    )


def geometry(endpoints: Endpoints, queries: Samples, eta: float) -> pd.DataFrame:
    """A row a target, of all that does not depend on σ."""
    found = vectors(endpoints, queries, eta)
    seen = endpoints.whitened_jacobian(queries)
    target, forget = endpoints.target_gradients, endpoints.forget_gradient
    rho_q = influence.query_alignment(seen, target, forget)
    derived = certify(
        found.curiosity_proxy, found.compliance_proxy, *_derived_slacks(endpoints, queries, eta)
    )
    return pd.DataFrame(
        {
            **found.columns(),
            "own_shift": _own_shifts(endpoints),
            "rho": influence.hessian_alignment(target, forget),
            "kappa": influence.mechanism_coefficient(target, forget, eta),
            "rho_q": rho_q,
            "lambda_conv": influence.query_coefficient(seen, target, forget, eta),
            "p_perp_norm_conv": influence.orthogonal_proxy_norm(found.curiosity_proxy, rho_q),
            "uncertainty": derived.uncertainty,
        }
    )


def at_noise(frame: pd.DataFrame, sigma: float, coefficient: str = "lambda_conv") -> pd.DataFrame:
    """`geometry`'s rows with what σ makes of them, for the best possible audit."""
    gamma, p_norm, c_norm = (frame[name].to_numpy(float) for name in ("gamma", "p_norm", "c_norm"))
    separation = c_norm / sigma
    error = transfer.error(separation)
    leakage = {
        "advantage": transfer.advantage(p_norm / sigma),
        # Eq. 13 from the separation itself, because the error underflows at a small σ.
        "bound": transfer.advantage(gamma * separation),
        "bound_linear": transfer.bound_linear(gamma, error),
        "error": error,
        "exposure": transfer.advantage(frame["own_shift"].to_numpy(float) / sigma),
        "signal": (p_norm / sigma) ** 2,
        "r_perp": np.where(np.isnan(gamma), np.nan, ratio(frame["p_perp_norm"].to_numpy(float), p_norm) ** 2),
    }
    for kind in ("", "_tight"):
        proof = Certificate(frame[coefficient].to_numpy(float), frame[f"uncertainty{kind}"].to_numpy(float))
        leakage |= {
            f"certificate{kind}": np.where(
                certificates.bites(proof, separation, sigma), "positive", "vacuous"
            ),
            f"certified_bound{kind}": certificates.certified_bound(proof, separation, sigma),
            f"certified_bound_linear{kind}": certificates.certified_bound_linear(proof, error, sigma),
            f"error_threshold{kind}": certificates.error_threshold(proof, sigma),
        }
    return frame.assign(sigma=sigma, **leakage)


def _derived_slacks(
    endpoints: Endpoints, queries: Samples, eta: float
) -> tuple[Floats | float, Floats | float]:
    """Eq. 49's ε_p and ε_c, with R_θ from the refits and an L_Q that holds everywhere."""
    trained, count = endpoints.trained.ravel(), len(endpoints.samples)
    step = endpoints.honest.ravel() - trained
    absent = endpoints.absent.reshape(len(endpoints.targets), -1) - trained
    remainder_p = length(step - absent + endpoints.target_gradients @ endpoints.whitener / count)
    remainder_c = abs(1 - eta) * length(step - endpoints.forget_gradient @ endpoints.whitener / count)
    scales = queries.lipschitz(), float(np.linalg.norm(queries.jacobian(endpoints.trained), 2))
    return (
        influence.convex_slack(*scales, remainder_p, length(step), length(absent)),
        influence.convex_slack(*scales, remainder_c, length(step), eta * length(step)),
    )


def _own_shifts(endpoints: Endpoints) -> Floats:
    """‖p‖ when the only query is the target itself."""
    own = endpoints.samples[endpoints.targets]
    posteriors = own.loss.posteriors(endpoints.absent @ own.features[:, :, None])
    return np.abs(own.respond(endpoints.honest) - posteriors[np.arange(len(own)), own.labels, 0])
