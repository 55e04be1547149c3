"""Estimates that a surrogate or imported study does not store, computed from its cube."""

from dataclasses import replace
from functools import lru_cache

import pandas as pd

from ..audit import alignment, curves
from ..audit.auditors.choice import with_choice
from ..audit.batches import Memberships
from ..audit.cube import Cube
from ..audit.leakage import leakage as leakage_tables
from ..audit.protocols import Orders, Plan, plans
from ..audit.scoring import as_scored
from ..store.cubes import load_cube, load_orders
from ..store.reader import Results
from .view import AXES, View

_KEYS = [axis for axis in AXES if axis != "sigma"]


def stored_audit(results: Results, view: View, secret: str | None = None) -> tuple[Cube, list[Plan]]:
    """The cube as it was scored, and the plans that match the view, cut to its budget."""
    settings = results.record.settings.audit
    cube, stored = (_scored if secret is None else _scored_once)(results, view.method, secret)
    orders = {name: order for name, order in stored.items() if view.protocol in (None, name)}
    matching = [
        replace(
            plan,
            etas=plan.etas if view.eta is None else (view.eta,),
            queries=plan.queries.first(view.budget or plan.queries.budget),
        )
        for plan in plans(cube, orders, settings.max_budget, results.record.facts.designed_on)
        if view.eta is None or view.eta in plan.etas
    ]
    if "auditors" in results.columns:
        matching = [with_choice(plan, results.remembered("auditors")) for plan in matching]
    return cube, matching


def _scored(results: Results, method: str | None, secret: str | None) -> tuple[Cube, Orders]:
    cube = as_scored(load_cube(results, method, secret), results.record.settings.audit)
    return cube, load_orders(results, cube)


_scored_once = lru_cache(maxsize=4)(_scored)
"""One secret's cube is small, and is read for each of its charts."""


def secret_curves(results: Results, secret: str, view: View) -> curves.Curves:
    """One secret's curves and query-set points. Its floors and interval come from the study's decoys."""
    cube, planned = stored_audit(results, view, secret)
    parts = [curves.curves(cube, plan, cube.secrets.tracked, None) for plan in planned]
    own = pd.concat([part.tradeoff for part in parts], ignore_index=True)
    points = pd.concat([part.query_sets for part in parts], ignore_index=True)
    stored = results.table("tradeoff", **view.given())
    rows = own.merge(stored[[*_KEYS, *curves.OF_DECOYS]], on=_KEYS)
    rows = rows.assign(**curves.interval_of_one(rows["advantage"], rows["decoy_sd"]), ceiling=float("nan"))
    points = points if view.budget is None else points[points["budget"] == view.budget]
    return curves.Curves(rows[[name for name in stored if name in rows]], points)


def secret_tradeoff(results: Results, secret: str, view: View) -> pd.DataFrame:
    return secret_curves(results, secret, view).tradeoff


def leakage(results: Results, view: View, table: str) -> pd.DataFrame:
    if table != "alignment":
        return _per_secret(results, view)[table]
    cube, planned = stored_audit(results, view)
    decoys = Memberships.decoys(cube, curves.CURVE_DECOYS, results.record.settings.seed)
    return pd.concat([alignment.alignment(cube, plan, decoys, ()) for plan in planned], ignore_index=True)


@lru_cache(maxsize=4)
def _per_secret(results: Results, view: View) -> dict[str, pd.DataFrame]:
    cube, (plan,) = stored_audit(results, view)
    decoys = Memberships.decoys(cube, results.record.settings.audit.decoys, results.record.settings.seed)
    # A file from before the stronger test keeps its own at every budget.
    signs = "evidence" not in results.columns["sample_leakage"]
    return {
        name: rows.astype({"sample": str} if "sample" in rows else {})
        for name, rows in leakage_tables(cube, plan, decoys, signs=signs).items()
    }


def is_small(results: Results) -> bool:
    """Whether a design, a plan or the defences take so little time that they can be computed unasked."""
    return results.record.facts.models * results.record.facts.secrets <= 2_000_000
