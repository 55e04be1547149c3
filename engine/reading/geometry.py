"""The targets of an exact study, convex or of twins: their geometry, and γ_Q as in Fig. 3."""

from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from ..kinds.convex.tradeoff import closed_forms
from ..store.reader import Results
from ..study.convex import SIGMAS
from ..theory.vectors import projection
from .convex import recomputable, solution
from .samples import samples
from .tradeoff import pareto
from .view import View, choices, completed

_ETAS = np.arange(41) / 20
_BUDGETS = (1, 2, 5, 10, 20, 50, 100, 200, 500)
_CURVE_POINTS = 60
# Closer together towards η = 1, where γ_Q diverges.
_GAPS = np.geomspace(0.02, 1, 24)


def settings_on_offer(results: Results, protocol: str) -> dict[str, list[Any]]:
    """The values of η, T and σ for the sliders: the study's own, and more where it can compute them."""
    own = choices(results, View(protocol=protocol))
    if not recomputable(results):
        return own
    more = {
        "eta": _ETAS.tolist(),
        "budget": [budget for budget in _BUDGETS if budget < own["budget"][-1]],
        "sigma": SIGMAS,
    }
    return {axis: sorted({*own[axis], *values}) for axis, values in more.items()}


@lru_cache(maxsize=16)
def targets(results: Results, view: View) -> pd.DataFrame:
    """`samples`, by advantage. Do not change the frame."""
    return samples(results, view)


def target_row(results: Results, view: View, secret: str) -> pd.Series:
    rows = targets(results, view)
    return rows[rows["sample"] == secret].iloc[0]


def usual_target(results: Results) -> str:
    """The sample at the 95th percentile of γ_Q in the default view: exposed, but no outlier."""
    rows = targets(results, completed(results)).sort_values(["gamma", "advantage"], ascending=False)
    return str(rows["sample"].iloc[len(rows) // 20])


def query_shifts(results: Results, view: View, secret: str) -> pd.DataFrame:
    """A row a query: its entries of c and p, and of p's part along c (Eq. 10)."""
    assert view.method and view.protocol and view.budget and view.eta is not None
    solved = solution(results)
    endpoints, queries = solved.select(view.method, secret), solved.queries(view.protocol, view.budget)
    compliance, curiosity = endpoints.compliance(queries, view.eta), endpoints.curiosity(queries)[0]
    return pd.DataFrame(
        {
            "query": solved.problem.pools[view.protocol].ids[: view.budget],
            "c": compliance,
            "p": curiosity,
            "along": projection(curiosity, compliance) * compliance,
        }
    )


@lru_cache(maxsize=16)
def trial_points(results: Results, view: View, secret: str) -> pd.DataFrame:
    """The target's trade-off at Fig. 2's σ, for the study's budgets and the view's. Leave σ open."""
    if not recomputable(results):
        return pareto(results, view.without("budget"), secret)
    assert view.method and view.protocol and view.budget and view.eta is not None
    own = choices(results, view)
    budgets, sigmas = sorted({*own["budget"], view.budget}), sorted({*own["sigma"], *SIGMAS})
    return solution(results).tradeoff(view.method, [view.eta], view.protocol, budgets, sigmas, secret)


def smooth_curves(points: pd.DataFrame) -> pd.DataFrame:
    """The closed forms behind one target's `trial_points`, at many σ."""
    sigma, curves = np.geomspace(points["sigma"].min(), points["sigma"].max(), _CURVE_POINTS), []
    for row in points.drop_duplicates("budget").itertuples():
        p_norm = row.sigma * np.sqrt([row.signal])
        exact = closed_forms(np.array([row.gamma], float), p_norm, row.c_norm, sigma)
        columns = {name: exact[name] for name in ("error", "advantage", "bound")}
        curves.append(pd.DataFrame({"budget": row.budget, "sigma": sigma} | columns))
    return pd.concat(curves, ignore_index=True)


@lru_cache(maxsize=16)
def trend(results: Results, varies: str, view: View, secret: str) -> pd.DataFrame:
    """One target's γ_Q, λ_conv and κ, over `eta` from 0 to 2 or over draws of `queries`; none where c = 0."""
    assert view.method and view.protocol and view.budget and view.eta is not None
    etas = np.concatenate([1 - _GAPS[::-1], 1 + _GAPS]).tolist() if varies == "eta" else [view.eta]
    rows = solution(results).alignment(varies, view.method, etas, view.protocol, view.budget, secret)
    kept = [name for name in ("eta", "repeat", "gamma", "lambda_conv", "kappa") if name in rows]
    return rows[kept].dropna()


@lru_cache(maxsize=16)
def forget_trend(results: Results, view: View) -> pd.DataFrame:
    """Percentiles of γ_Q for each of the other forget sets, which only the study's first method unlearned."""
    rows = results.table("alignment", varies="forget", **view.without("sigma").given())
    kept = ["method", "forget_size", "forget_share", "repeat", "gamma_p50", "gamma_p90", "gamma_p99"]
    return rows.reindex(columns=kept).dropna()
