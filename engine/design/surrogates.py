"""A design on half of a study's surrogates, judged on the other half beside the usual queries."""

import numpy as np
import pandas as pd

from ..arrays import Ints
from ..audit import blocks
from ..audit.auditors import choice
from ..audit.auditors.covariance import MOST_QUERIES
from ..audit.batches import Memberships
from ..audit.blocks import unseen_folds
from ..audit.compliance import Z95, lowest_errors, mistakes
from ..audit.cube import Cube
from ..audit.greedy import Designer, candidates, designing_models
from ..audit.listed import DESIGNED_ON
from ..audit.protocols import random_orders, strongest
from ..audit.queries import Queries
from ..audit.scoring import as_scored
from ..errors import UserError
from ..store.reader import Results
from ..store.record import StoredSettings
from ..verdict.surrogates.setup import audited_endpoint
from .design import Design, Goal, unreachable

FEWEST_MODELS = 16
_DECOYS = 2_000
_REPEATS = 5


def design(results: Results, request: Goal) -> Design:
    if request.own_data is not None:
        raise UserError(
            "--own-data is for convex studies; here the queries are the study's own probes. Leave it out."
        )
    cube, method, eta = audited_endpoint(results, request.method, request.eta)
    if cube.models < FEWEST_MODELS:
        raise UserError(
            f"A design is made on half of the surrogates, and needs {FEWEST_MODELS} in all. Use more."
        )
    cube, seen = as_scored(cube, results.record.settings.audit), designing_models(cube.models)
    chosen, lowest = choose(cube, method, eta, request)
    comparison = _compare(cube, method, eta, chosen, seen, results.record.settings)
    queries = pd.DataFrame(
        {"sample": cube.probes.ids[chosen], "role": cube.probes.roles[chosen], DESIGNED_ON: seen}
    )
    basis = f"Designed on {seen:,} surrogates, and judged on the other {cube.models - seen:,}."
    return Design(queries, comparison, method, eta, request.max_error, basis, _warnings(queries), lowest)


def choose(cube: Cube, method: str, eta: float, request: Goal) -> tuple[Ints, float]:
    """The shortest start of the greedy order that should reach the error; and the lowest of any start.

    The order flatters itself, so its error is that of orders made without each fold in turn, plus one
    standard error.
    """
    seen = np.arange(designing_models(cube.models))
    designer = Designer(cube, method, eta, request.budget)
    order = designer(seen)
    queries = Queries(np.empty((1, 0), np.intp), order, designer)
    # Plain runs, whatever the blocks: those are inferred from membership, which a design may not use.
    made = mistakes(cube.at(method, 1), cube.at(method, eta), queries, blocks.folds(seen, len(seen)))
    error = made.error[:, 0]
    expected = error + (made.interval()[1] - error) / Z95
    if expected.min() > request.max_error:
        raise unreachable(request, float(expected.min()), int(expected.argmin()) + 1)
    return order[0, : 1 + np.argmax(expected <= request.max_error)], float(expected.min())


def _warnings(queries: pd.DataFrame) -> tuple[str, ...]:
    if not (forgotten := int((queries["role"] == "forget").sum())):
        return ()
    return (
        f"{forgotten} of these queries are forgotten samples, which an owner can spot and answer falsely. "
        "To design with near copies of them instead, run the study with forget.copies = 2.",
    )


def _compare(
    cube: Cube, method: str, eta: float, chosen: Ints, seen: int, settings: StoredSettings
) -> pd.DataFrame:
    """Each other protocol at the smallest budget that is as accurate, or else with its whole pool."""
    honest, dishonest, folds = cube.at(method, 1), cube.at(method, eta), unseen_folds(cube, seen)
    pool, seed = candidates(cube), settings.seed
    rivals = {
        "random": random_orders(cube, "validation", _REPEATS, MOST_QUERIES, seed),
        "forget": random_orders(cube, "forget", _REPEATS, MOST_QUERIES, seed),
        "strongest": pool[None, strongest(honest[:seen, pool], dishonest[:seen, pool])[:MOST_QUERIES]],
    }
    decoys = Memberships.decoys(cube, _DECOYS, seed)

    def row(protocol: str, orders: Ints, point: pd.Series, as_accurate: bool) -> dict[str, object]:
        queries = Queries.for_all(cube, orders[:, : point["budget"]])
        auditors = choice.candidates(cube, method, queries, folds, settings.audit.auditor)
        columns = Memberships.secrets(cube), decoys
        leak = choice.leaks(auditors, *columns, [queries.budget], cube.predicted(method)).summary()
        return {"protocol": protocol, **point, **leak.iloc[0], "as_accurate": as_accurate}

    own = lowest_errors(honest, dishonest, Queries.for_all(cube, chosen[None]), folds).iloc[-1]
    rows = [row("designed", chosen[None], own, True)]
    for protocol, orders in rivals.items():
        if orders.size:
            curve = lowest_errors(honest, dishonest, Queries.for_all(cube, orders), folds)
            matched = curve[curve["error"] <= own["error"]]
            point = matched.iloc[0] if len(matched) else curve.iloc[-1]
            rows.append(row(protocol, orders, point, len(matched) > 0))
    return pd.DataFrame(rows)
