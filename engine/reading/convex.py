"""Reading a convex study: any η, σ, T or z*, recomputed exactly from the stored weights."""

from functools import lru_cache
from typing import Any

import pandas as pd

from ..errors import UserError
from ..kinds.convex.solution import Solution
from ..kinds.convex.tables import load_solution
from ..kinds.convex.targets import at_noise
from ..store.reader import Results
from ..study.convex import MOST_ETA, SIGMA_RANGE
from .view import View


def recomputable(results: Results) -> bool:
    return "weights" in results.columns


@lru_cache(maxsize=4)
def solution(results: Results) -> Solution:
    if not recomputable(results):
        raise UserError(
            f"The study {results.name!r} was stored without its samples and weights, so it holds only means "
            "over secrets, and each secret at the study's own η and largest budget. Run it with "
            "store.previews = true."
        )
    return load_solution(results)


def secret_tradeoff(results: Results, secret: str | None, view: View) -> pd.DataFrame:
    """For one secret, or with None for their mean. Open axes take all of the study's own values."""
    _check(view)
    facts, solved = results.record.facts, solution(results)
    etas, sigmas = _values(view.eta, facts.etas), _values(view.sigma, facts.sigmas)
    protocols = _values(view.protocol, facts.protocols)
    reaching = [name for name in protocols if len(solved.problem.pools[name]) >= (view.budget or 0)]
    rows = [
        solved.tradeoff(method, etas, protocol, _values(view.budget, facts.budgets[protocol]), sigmas, secret)
        for method in _values(view.method, facts.methods)
        for protocol in reaching or protocols
    ]
    return pd.concat(rows, ignore_index=True)


def leakage(results: Results, view: View, table: str) -> pd.DataFrame:
    """`sample_leakage` or `alignment`. Only η may be open, and only for `alignment`."""
    _check(view)
    assert view.method and view.protocol and view.budget is not None and view.sigma
    if table == "alignment":
        etas = _values(view.eta, results.record.facts.etas)
        parts = [
            solution(results).alignment(varies, view.method, etas, view.protocol, view.budget)
            for varies in ("eta", "queries")
        ]
        return pd.concat(parts, ignore_index=True).astype({"repeat": "Int32"})
    assert view.eta is not None
    # Nothing but `at_noise` depends on σ, so rows stored at another σ serve.
    found = results.table(table, **view.without("sigma").given())
    if found.empty:
        found = solution(results).geometry(view.method, view.eta, view.protocol, view.budget)
    return at_noise(found, view.sigma)


def _values(chosen: Any, stored: list[Any]) -> list[Any]:
    return stored if chosen is None else [chosen]


def _check(view: View) -> None:
    if view.eta is not None and not 0 <= view.eta <= MOST_ETA:
        raise UserError(f"η = {view.eta:g} is impossible. Choose one from 0 to {MOST_ETA:g}.")
    if view.sigma is not None and not SIGMA_RANGE[0] <= view.sigma <= SIGMA_RANGE[1]:
        raise UserError(
            f"σ = {view.sigma:g} is no noise level. Choose one from {SIGMA_RANGE[0]:g} to {SIGMA_RANGE[1]:g}."
        )
