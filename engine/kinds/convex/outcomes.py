"""What each method did to the model: accuracies, its distance from retraining, and its residual."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from ...audit.health import check_models
from ...errors import abridge
from ...tasks.base import Health
from ...theory.vectors import ratio
from .endpoints import Endpoints, Fits
from .problem import Problem
from .removal import Removal, newton, residual


def health(problem: Problem, endpoints: Mapping[str, Endpoints]) -> Health:
    """Of the trained model: on the random queries' pool if there is one, else on its training set."""
    pool = problem.pools.get("random", problem.training)
    samples = problem.space.samples(pool.inputs, pool.labels)
    # `certified` trains on a perturbed loss, so any other method's model comes first.
    weights = endpoints[min(endpoints, key=lambda method: method == "certified")].trained
    logits, true = samples.logits(weights), samples.onehot > 0
    margins = (logits * true).sum(0) - logsumexp(np.where(true, -np.inf, logits), axis=0)
    return check_models(margins[None], samples.labels, (samples.accuracy(weights), samples.labels))


def endpoint_table(
    problem: Problem,
    fits: Mapping[str, Fits],
    endpoints: Mapping[str, Endpoints],
    etas: Sequence[float],
    removals: Mapping[str, Removal],
) -> pd.DataFrame:
    """A row a method and η. `retraining_gap` is the distance to retraining, over that at η = 0."""
    forget, rows = problem.forget, []
    held_out = problem.queries("random", len(problem.pools["random"])) if "random" in problem.pools else None
    for method, ends in endpoints.items():
        objective = fits[method].objective
        retrained = objective.without(forget).minimise(ends.honest) if forget.any() else ends.trained
        for eta in sorted({0.0, *etas, 1.0}):
            weights = ends.dishonest(eta)
            row: dict[str, Any] = {
                "method": method,
                "eta": eta,
                "forget_accuracy": ends.samples[forget].accuracy(weights),
                "retained_accuracy": ends.samples[~forget].accuracy(weights),
                "validation_accuracy": np.nan if held_out is None else held_out.accuracy(weights),
                "weights_norm": np.linalg.norm(weights),
                "step_norm": eta * np.linalg.norm(ends.honest - ends.trained),
                "retraining_gap": float(
                    ratio(*(np.linalg.norm(w - retrained) for w in (weights, ends.trained)))
                ),
                "residual": np.nan,
                "residual_budget": np.nan,
            }
            if method == "certified" and eta == 1 and forget.any():
                row["residual"] = float(residual(objective, newton(objective, ends.trained, forget), forget))
                row["residual_budget"] = removals[method].budget
            rows.append(row)
    return pd.DataFrame(rows)


def undefined(tradeoff: pd.DataFrame, forgotten: int) -> list[str]:
    """The reason for each kind of NULL."""
    lost = (
        "c = 0, the audit can only guess, and γ_Q and the bounds are undefined. The advantage is still exact."
    )
    if not forgotten:
        return [f"The forget set is empty, so nothing is unlearned: {lost}"]
    blind = tradeoff[tradeoff["c_norm"] == 0]
    reasons = [f"At η = 1 the owner is honest: {lost}"] if (blind["eta"] == 1).any() else []
    for protocol, rows in blind[blind["eta"] != 1].groupby("protocol", sort=False):
        where = abridge(
            f"{row.method} at η = {row.eta:g}" for row in rows.drop_duplicates(["method", "eta"]).itertuples()
        )
        reasons.append(
            f"Up to T = {rows['budget'].max():,}, the {protocol} queries get the honest answers, to "
            f"rounding, from {where}: {lost} Choose queries nearer to a class boundary."
        )
    return reasons
