"""The comparison of defences in a results file: its curves, and each at one audit error."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd

from ..audit.defence.tables import (
    PLAIN,
    QUERY_SETS,
    SCORE_ONLY,
    Baseline,
    Case,
    comparable,
    compare,
    usual_cases,
)
from ..errors import UserError
from ..store.cubes import load_cube, load_orders
from ..store.reader import Results
from .auditability import beats_guessing, leak_at_error
from .view import View, completed


def is_stored(results: Results) -> bool:
    return "defences" in results.columns


def defence_view(results: Results, view: View) -> View:
    facts = results.record.facts
    if not results.kind.estimated or not set(facts.etas) - {1}:
        raise UserError(
            f"Defences are compared on surrogates of honest and dishonest owners, and {results.name!r} has "
            "none. Make a study that does with `unlearn-audit run quick`."
        )
    whole = completed(results, View(view.method, view.eta))
    if whole.eta == 1:
        raise UserError(
            "η = 1 is honesty itself, so no audit has an error to hold equal. Choose another --eta."
        )
    return View(whole.method, whole.eta)


def curves(results: Results, view: View, against: tuple[Results, ...] = ()) -> pd.DataFrame:
    """A row a defence and budget, for one method and η. Each study in `against` adds its own curve."""
    view = defence_view(results, view)
    frames = [_own(results, view, True)]
    for other in against:
        if (models := other.record.facts.models) != results.record.facts.models:
            raise UserError(
                f"{other.name!r} has {models or 'no'} surrogates and {results.name!r} has "
                f"{results.record.facts.models}. Advantage grows with their number, so set train.models "
                "alike."
            )
        rows = _own(other, defence_view(other, view), False)
        rows = rows[rows["defence"] == ("study" if other.record.facts.defence else "none")]
        frames.append(rows.assign(defence="other", label=f"Study {other.name}{_privacy(other)}"))
    return pd.concat(frames, ignore_index=True)


@lru_cache(maxsize=16)
def score_curves(results: Results, view: View) -> pd.DataFrame:
    """A plain study's first query sets under the view's protocol: as responses, and as one score."""
    baseline = _baseline(results, str(view.method))
    orders = load_orders(results, baseline.cube)[str(view.protocol)][:QUERY_SETS]
    cases = [Case("none", "Every response", orders=orders), replace(SCORE_ONLY, orders=orders)]
    return compare(baseline, str(view.method), [view.eta or 0.0], cases)


def has_score(results: Results, view: View) -> bool:
    """Whether all secrets share the view's queries, and those tell a cheat from an honest owner."""
    plain = results.kind.estimated and not results.record.facts.defence
    return plain and view.protocol in ("random", "forget") and view.eta not in (None, 1)


def at_error(rows: pd.DataFrame, error: float) -> pd.DataFrame:
    """A row a defence, where its curve first reaches the error; or at its lowest error, if it never does.

    Between two budgets, `significant` is that of the larger. A lowest error within one standard error counts
    as reached, and an audit that does not beat guessing reaches none.
    """
    if not 0 <= error <= 1:
        raise UserError(f"{error:g} is no audit error. Give a fraction from 0 to 1, such as 0.1.")
    points = []
    for _, curve in rows[rows["defence"] != "repeated"].groupby("label", sort=False):
        point = curve[curve["error"] <= max(error, curve["error"].min())].iloc[0].to_dict()
        between = leak_at_error(curve, error, ("advantage_p99", "decoy_p99"))
        if between.get("budget", 1) < 1:
            between = {}  # One query does better than was asked, and there is no fewer.
        near = (point["error"] + point["error_low"]) / 2 <= error
        reached = bool((between or near) and beats_guessing(curve.tail(1)))
        points.append(point | (between and between | {"error": error}) | {"reached": reached})
    return pd.DataFrame(points).drop(columns=["error_low", "error_high", "repeats"])


def usual_error(rows: pd.DataFrame) -> float:
    """A round error that noise can still reach, so that there is something to compare."""
    lowest = rows[rows["defence"].isin(["none", "noise", "study"])].groupby("defence")["error"].min()
    useful = lowest[lowest <= 0.8]
    return float(np.clip(np.ceil(20 * (useful.max() if len(useful) else lowest.min())) / 20, 0.05, 1))


@lru_cache(maxsize=16)
def _own(results: Results, view: View, usual: bool) -> pd.DataFrame:
    if is_stored(results):
        rows = results.table("defences", **view.given())
    else:
        baseline = _baseline(results, method := str(view.method))
        cases = [PLAIN, *(usual_cases(baseline, method) if usual else [])]
        rows = compare(baseline, method, [view.eta or 0.0], cases)
    utility = results.record.task.utility
    honest = results.table("endpoints", [utility.columns[0]], method=view.method, eta=1.0)
    own = pd.Series(honest[utility.columns[0]].astype(float).iloc[0], rows.index)
    # Behind noise, whoever asks gets worse answers than the model's own.
    defence = results.record.settings.defence
    noisy = ["noise", "repeated", "output_dp", *["study"] * bool(defence.noise or defence.private)]
    return rows.assign(**{utility.key: own.mask(rows["defence"].isin(noisy))})


def _baseline(results: Results, method: str) -> Baseline:
    cube, record = load_cube(results, method), results.record
    if not comparable(cube):
        raise UserError(f"{results.name!r} has answers about retained samples only. Add other probes.")
    budget = record.facts.defence_budget or record.settings.audit.max_budget
    return Baseline(cube, record.settings.root, budget)


def _privacy(results: Results) -> str:
    stages = {"train": "training", "unlearn": "unlearning"}
    private = [stages[stage] for stage in results.record.settings.private_stages]
    return f" (DP {' and '.join(private)})" if private else ""
