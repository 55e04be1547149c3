"""A design on half of a study's surrogates, judged on the other half beside the usual queries."""

import numpy as np
import pandas as pd

from ..arrays import Ints
from ..audit import blocks
from ..audit.auditors.choice import leaks
from ..audit.auditors.covariance import MOST_QUERIES
from ..audit.batches import Memberships
from ..audit.blocks import Fold, unseen_folds
from ..audit.compliance import Z95, lowest_errors, mistakes
from ..audit.cube import Cube
from ..audit.greedy import Designer, candidates, designing_models
from ..audit.listed import DESIGNED_ON
from ..audit.protocols import random_orders, strongest
from ..audit.queries import Queries
from ..audit.scoring import as_scored
from ..errors import UserError
from ..store.reader import Results
from ..verdict.setup import audited_endpoint
from .design import Design, Request, unreachable

FEWEST_MODELS = 16
_DECOYS = 2_000
_REPEATS = 5


def design(results: Results, request: Request) -> Design:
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
    chosen = choose(cube, method, eta, request)
    comparison = _compare(cube, method, eta, chosen, seen, results.record.settings.seed)
    queries = pd.DataFrame(
        {"sample": cube.probes.ids[chosen], "role": cube.probes.roles[chosen], DESIGNED_ON: seen}
    )
    basis = f"Designed on {seen:,} surrogates, and judged on the other {cube.models - seen:,}."
    return Design(queries, comparison, method, eta, request.max_error, basis)


def choose(cube: Cube, method: str, eta: float, request: Request) -> Ints:
    """The shortest start of the greedy order that should reach the error on other models.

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
    return order[0, : 1 + np.argmax(expected <= request.max_error)]


def _compare(cube: Cube, method: str, eta: float, chosen: Ints, seen: int, seed: int) -> pd.DataFrame:
    """Each other protocol at the smallest budget that is as accurate, or else with its whole pool."""
    honest, dishonest, folds = cube.at(method, 1), cube.at(method, eta), unseen_folds(cube, seen)
    pool = candidates(cube)
    rivals = {
        "random": random_orders(cube, "validation", _REPEATS, MOST_QUERIES, seed),
        "forget": random_orders(cube, "forget", _REPEATS, MOST_QUERIES, seed),
        "strongest": pool[None, strongest(honest[:seen, pool], dishonest[:seen, pool])[:MOST_QUERIES]],
    }
    decoys = Memberships.decoys(cube, _DECOYS, seed)
    own = lowest_errors(honest, dishonest, Queries.for_all(cube, chosen[None]), folds).iloc[-1]
    rows = [_row(cube, method, "designed", chosen[None], own, decoys, folds) | {"as_accurate": True}]
    for protocol, orders in rivals.items():
        if orders.size:
            curve = lowest_errors(honest, dishonest, Queries.for_all(cube, orders), folds)
            matched = curve[curve["error"] <= own["error"]]
            point = matched.iloc[0] if len(matched) else curve.iloc[-1]
            rows.append(
                _row(cube, method, protocol, orders, point, decoys, folds) | {"as_accurate": len(matched) > 0}
            )
    return pd.DataFrame(rows)


def _row(
    cube: Cube,
    method: str,
    protocol: str,
    orders: Ints,
    point: pd.Series,
    decoys: Memberships,
    folds: list[Fold],
) -> dict[str, object]:
    queries = Queries.for_all(cube, orders[:, : point["budget"]])
    found = leaks(cube.at(method, 1), Memberships.secrets(cube), decoys, queries, folds, [queries.budget])
    return {"protocol": protocol, **point, **found.summary().iloc[0]}
