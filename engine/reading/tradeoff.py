"""The trade-off between error and advantage: its rows, and its curves over the budget."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import pandas as pd

from ..errors import UserError
from ..store.reader import Results
from . import convex
from .kinds import reader
from .surrogates import secret_curves
from .view import AXES, View, checked, completed

HELD_OUT, EXACT, TRIALS = "Held out", "Exact", "Trials, in sample"
REFERENCE, BOUND = "β_ref (Eq. 57)", "β_LB (Eq. 13)"
LEVELS = ("mean", "p90", "p99")
_ANGLES = np.linspace(0, 2 * np.pi, 33)
_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
Side = tuple[Results, View]


def pareto(results: Results, view: View | None = None, secret: str | None = None) -> pd.DataFrame:
    """A row a method, η, protocol and budget that the view leaves open; the mean over secrets, or one."""
    view = checked(results, view or View())
    if secret is not None:
        return reader(results).secret_tradeoff(results, secret, view)
    stored = results.table("tradeoff", **view.given())
    if stored.empty and results.record.facts.continuous:
        return convex.secret_tradeoff(results, None, view)
    return stored


@dataclass(frozen=True)
class Lens:
    """How to look at the trade-off."""

    paper: bool = False
    """The paper's in-sample estimates (Fig. 1), in place of held-out ones."""
    level: str = "mean"
    """Over the secrets: one of `LEVELS`."""
    sample: str | None = None
    """One secret, in place of `level`."""
    across: str | None = None
    """An axis whose values are set side by side."""

    def __post_init__(self) -> None:
        if self.level not in LEVELS or self.across not in (None, *AXES) or self.across == "budget":
            raise UserError(f"{self} is no view of the trade-off. Choose a level of {', '.join(LEVELS)}.")

    @property
    def tail(self) -> str:
        """The suffix of the level's columns."""
        return "" if self.level == "mean" or self.sample is not None else f"_{self.level}"


def measured(results: Results, view: View, lens: Lens) -> pd.DataFrame:
    """The rows of `pareto` that the curves are drawn from. Do not change them."""
    return _read(results, _opened(results, view, lens), lens.sample)[0]


def fronts(results: Results, view: View, lens: Lens, rows: pd.DataFrame | None = None) -> pd.DataFrame:
    """A row a `curve` and budget: `error`, `advantage`, their limits where known, and the `floor`."""
    rows, tail = measured(results, view, lens) if rows is None else rows, lens.tail
    if results.kind.exact:
        curves = {EXACT: {"error": "error", "advantage": f"advantage{tail}"}}
        curves |= {} if tail else {BOUND: {"error": "error", "advantage": "bound"}}
    elif lens.paper:
        curves = {
            name: {"error": error, "advantage": value + tail, "floor": floor + tail}
            for name, error, value, floor in (
                (TRIALS, "trial_error", "trial_advantage", "trial_floor"),
                (REFERENCE, "error_in_sample", "advantage_in_sample", "noise_floor"),
                (BOUND, "trial_error", "trial_bound", "trial_bound_floor"),
            )
        }
    else:
        rows = rows.assign(decoy=0.0)
        limits = ["error_low", "error_high", *(() if tail else ("advantage_low", "advantage_high"))]
        columns = {"error": "error", "advantage": f"advantage{tail}", "floor": f"decoy{tail}"}
        curves = {HELD_OUT: columns | {name: name for name in limits}}
    if lens.across:
        curves = {name: curves[name] for name in (HELD_OUT, EXACT, REFERENCE) if name in curves}
    named = () if lens.paper else ("auditor",)
    keys = rows[[name for name in (*AXES, *named) if name in rows]]
    parts = [
        keys.assign(curve=curve, **{name: rows[column] for name, column in columns.items()})
        for curve, columns in curves.items()
    ]
    return pd.concat(parts, ignore_index=True)


def query_sets(results: Results, view: View, lens: Lens) -> pd.DataFrame:
    """A row a budget and query set. Empty for percentiles, exact values and curves side by side."""
    columns = ["budget", "repeat", "error", "advantage"]
    if results.kind.exact or lens.tail or lens.across:
        return pd.DataFrame(columns=columns)
    view = _opened(results, view, lens)
    rows = _read(results, view, lens.sample)[1]
    rows = results.table("query_sets", **view.given()) if rows is None else rows
    if lens.paper:
        rows = rows.assign(error=rows["trial_error"], advantage=rows["trial_advantage"])
    return rows[columns].dropna()


def ellipses(points: pd.DataFrame) -> pd.DataFrame:
    """The outline, by `step`, of one standard deviation of each budget's query sets around their centroid."""
    budgets, pairs = points["budget"].to_numpy(int), points[["error", "advantage"]].to_numpy(float)
    outlines = [np.empty((0, 4))]
    for budget in np.unique(budgets):
        if len(cloud := pairs[budgets == budget]) > 2:
            variances, axes = np.linalg.eigh(np.cov(cloud.T))
            outline = cloud.mean(0) + _CIRCLE @ (axes * np.sqrt(variances.clip(0))).T
            outlines.append(np.column_stack([np.full(len(outline), budget), range(len(outline)), outline]))
    rows = pd.DataFrame(np.vstack(outlines), columns=["budget", "step", "error", "advantage"])
    return rows.astype({"budget": int, "step": int})


def _opened(results: Results, view: View, lens: Lens) -> View:
    whole = completed(results, replace(view, budget=None)).without("budget")
    return whole.without(lens.across) if lens.across else whole


@lru_cache(maxsize=32)
def _read(results: Results, view: View, sample: str | None) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    if sample is None or results.kind.exact:
        return pareto(results, view, sample), None
    own = secret_curves(results, sample, view)
    return own.tradeoff, own.query_sets


def names(first: Side, second: Side) -> tuple[str, str]:
    """Lettered, because both sides may be views of one study."""
    one, other = (
        f"{results.name} ({completed(results, view).without('budget')})"
        if results.kind.audits
        else results.name
        for results, view in (first, second)
    )
    return f"A: {one}", f"B: {other}"


def paired_fronts(first: Side, second: Side, level: str = "mean") -> pd.DataFrame:
    """Each side's held-out or exact curve up to its budget, told apart by `study`."""
    parts = []
    for name, (results, view) in zip(names(first, second), (first, second), strict=True):
        whole, lens = completed(results, view), Lens(level=level)
        stored = measured(results, view, lens)
        # A convex study answers for budgets that it does not store.
        points = pd.concat(
            [stored[stored["budget"] < whole.budget], pareto(results, whole)], ignore_index=True
        )
        rows = fronts(results, view, lens, points)
        parts.append(rows[rows["curve"] == rows["curve"].iloc[0]].assign(study=name))
    return pd.concat(parts, ignore_index=True)


def named_for(rows: pd.DataFrame, tail: str) -> pd.DataFrame:
    """Rows of `fronts`, with columns whose names say so if they hold a percentile and not the mean."""
    return rows.rename(columns={name: name + tail for name in ("advantage", "floor")})
