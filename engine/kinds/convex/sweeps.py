"""Fig. 3: γ_Q, its first-order form λ_conv and the query-free κ, as η, Q or D_u varies."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...arrays import Floats
from ...progress import Progress
from ...seeds import generator
from ...study.convex import ConvexForget
from ...theory import influence
from ...theory.vectors import transfer_coefficient
from .endpoints import Endpoints, Fits, unlearn
from .problem import Problem, draw_forget
from .removal import Removal
from .samples import Samples

MOST_TARGETS = 500
"""The sweep over D_u unlearns afresh for each target, so it follows only this many."""
_LEVELS = (50, 90, 99)


def over_eta(endpoints: Endpoints, queries: Samples, etas: Sequence[float]) -> pd.DataFrame:
    """Fig. 3a: a row an η, with each coefficient's mean and percentiles over the endpoints' targets."""
    eta, seen = np.asarray(etas, float)[:, None], endpoints.whitened_jacobian(queries)
    compliance = np.stack([endpoints.compliance(queries, one) for one in etas])[:, None]
    gradients = endpoints.target_gradients, endpoints.forget_gradient
    columns: dict[str, Any] = {"eta": eta[:, 0], "forget_size": int(endpoints.forget.sum())}
    columns |= summary("gamma", transfer_coefficient(endpoints.curiosity(queries), compliance))
    columns |= summary("lambda_conv", influence.query_coefficient(seen, *gradients, eta))
    columns |= summary("kappa", influence.mechanism_coefficient(*gradients, eta))
    return pd.DataFrame(columns | {"gamma_floor": 0.0, "secrets": len(endpoints.targets)})


def over_queries(
    endpoints: Endpoints, problem: Problem, protocol: str, budget: int, etas: Sequence[float], repeats: int
) -> pd.DataFrame:
    """Fig. 3c: `over_eta` for each draw of Q. A fixed list, or a whole pool, is the only draw."""
    draws = repeats if protocol != "fixed" and budget < len(problem.pools[protocol]) else 1
    rows = [
        over_eta(endpoints, problem.queries(protocol, budget, repeat), etas).assign(repeat=repeat)
        for repeat in range(draws)
    ]
    return pd.concat(rows, ignore_index=True)


def forget_sizes(settings: ConvexForget, samples: int) -> list[int]:
    """`forget.sizes` as counts, without those that would retain fewer than two samples."""
    counts = {max(1, round(size * samples)) if size < 1 else int(size) for size in settings.sizes if size}
    return sorted(count for count in counts if count < samples - 1)


def over_forget(
    fits: Fits,
    removal: Removal,
    problem: Problem,
    settings: ConvexForget,
    budgets: dict[str, list[int]],
    etas: Sequence[float],
    progress: Progress,
) -> list[pd.DataFrame]:
    """Fig. 3d: `over_eta` for other forget sets, at each protocol's budgets. Progress counts the sets."""
    labels, rows = problem.training.labels, []
    followed = np.sort(generator(problem.seed, "followed").permutation(len(fits.targets))[:MOST_TARGETS])
    for size in forget_sizes(settings, len(labels)):
        for repeat in range(settings.repeats):
            forget = draw_forget(
                labels, size, settings.balanced, generator(problem.seed, "sweep", size, repeat)
            )
            retained = followed[~forget[fits.targets[followed]]]
            if len(retained):
                endpoints = unlearn(fits.of(retained), forget, removal)
                rows += [
                    over_eta(endpoints, problem.queries(protocol, budget), etas).assign(
                        protocol=protocol, budget=budget, repeat=repeat, forget_share=size / len(labels)
                    )
                    for protocol in budgets
                    for budget in budgets[protocol]
                ]
            progress.advance()
    return rows


def summary(name: str, values: Floats) -> dict[str, Floats]:
    """The mean and percentiles along the last axis, as columns."""
    levels = np.percentile(values, _LEVELS, axis=-1)
    return {name: values.mean(axis=-1)} | {
        f"{name}_p{p}": row for p, row in zip(_LEVELS, levels, strict=True)
    }
