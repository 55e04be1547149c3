"""Reading a convex study: any η, σ, T or z*, recomputed exactly from the stored weights or the data."""

from functools import lru_cache
from typing import Any

import pandas as pd

from ..data.messages import without_private_settings
from ..errors import UserError
from ..kinds.convex.run import solve
from ..kinds.convex.solution import Solution
from ..kinds.convex.tables import load_solution
from ..kinds.convex.targets import at_noise
from ..store.reader import Results
from ..store.record import StoredSettings
from ..study.convex import MOST_ETA, SIGMA_RANGE, ConvexStudy
from .content import unchanged_origins
from .view import View


def recomputable(results: Results) -> bool:
    return "weights" in results.columns or (results.kind.closed_form and _own_study(results) is not None)


def solution(results: Results) -> Solution:
    if not recomputable(results):
        raise UserError(
            f"The study {results.name!r} was stored without its samples and weights, so it holds only means "
            "over secrets, and each secret at the study's own η and largest budget. More takes its "
            "data, unchanged and where it was, or a run with store.previews = true."
        )
    return _solution(results)


@lru_cache(maxsize=4)
def _solution(results: Results) -> Solution:
    study = _own_study(results)
    return load_solution(results) if study is None else solve(study)


def _own_study(results: Results) -> ConvexStudy | None:
    """Other studies of the same data may have other settings, so only its own note will do."""
    studies = (origin.convex for origin in unchanged_origins(results))
    return next((each for each in studies if each and _same(each, results)), None)


def _same(study: ConvexStudy, results: Results) -> bool:
    return without_private_settings(StoredSettings.of(study).given) == results.record.settings.given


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
