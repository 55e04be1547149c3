"""Fig. 2: error against advantage over σ and T, in closed form and by trials."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...arrays import Floats
from ...theory import transfer
from ...theory.vectors import decompose
from .endpoints import Endpoints
from .samples import Samples
from .trials import Trials


def tradeoff(
    endpoints: Endpoints,
    queries: Samples,
    etas: Sequence[float],
    budgets: Sequence[int],
    sigmas: Sequence[float],
    trials: Trials,
) -> pd.DataFrame:
    """A row an η, budget and σ, for the mean over the endpoints' targets."""
    curiosity, sigma = endpoints.curiosity(queries), np.asarray(sigmas, float)
    guessed, rows = trials.play(curiosity, budgets, sigmas), []
    for eta in etas:
        audited = trials.play(endpoints.compliance(queries, eta)[None], budgets, sigmas)
        for place, budget in enumerate(budgets):
            played = {
                "trial_error": 1 - audited.exact[place],
                "trial_error_se": audited.exact_se[place],
                "trial_advantage": guessed.exact[place],
                "trial_advantage_se": guessed.exact_se[place],
                "fitted_error": 1 - audited.fitted[place],
                "fitted_advantage": guessed.fitted[place],
            }
            parts = decompose(curiosity[:, :budget], endpoints.compliance(queries[:budget], eta))
            exact = closed_forms(parts.gamma, parts.p_norm, float(parts.c_norm), sigma)
            key = {"eta": float(eta), "budget": budget, "sigma": sigma}
            rows.append(pd.DataFrame(key | exact | played))
    return pd.concat(rows, ignore_index=True)


def closed_forms(gamma: Floats, p_norm: Floats, c_norm: float, sigma: Floats) -> dict[str, Floats]:
    """The trade-off's columns at each σ, over S targets.

    Nothing is estimated, so intervals have no width, in-sample values are exact and floors are 0.
    """
    separation = c_norm / sigma
    distance, error = p_norm / sigma[:, None], transfer.error(separation)
    advantages = transfer.advantage(distance)
    advantage, zero = advantages.mean(axis=1), np.zeros(len(sigma))
    return {
        "error": error,
        "advantage": advantage,
        "advantage_low": advantage,
        "advantage_high": advantage,
        "advantage_p90": np.percentile(advantages, 90, axis=1),
        "advantage_p99": np.percentile(advantages, 99, axis=1),
        "error_in_sample": error,
        "advantage_in_sample": advantage,
        "noise_floor": zero,
        "signal": np.mean(distance**2, axis=1),
        "bound": transfer.advantage(gamma * separation[:, None]).mean(axis=1),
        "bound_linear": transfer.bound_linear(gamma, error[:, None]).mean(axis=1),
        "bound_floor": zero,
        "gamma": zero + gamma.mean(),
        "c_norm": zero + c_norm,
        "secrets": np.full(len(sigma), len(gamma)),
    }
