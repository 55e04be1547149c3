"""Whether an audit can tell a cheat from an honest owner."""

import math
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache

import numpy as np
import pandas as pd

from ..audit.cube import Endpoint
from ..audit.intervals import Interval
from ..errors import UserError
from ..reading.comparison import interval, skipping_errors
from ..reading.tradeoff import pareto
from ..reading.view import View
from ..store.margins import load_margins, load_skipping
from ..store.reader import Results
from ..study.unlearning import COVERED
from ..verdict.surrogates.plan import AuditPlan
from .rehearsal import advised_terms, rehearse

FAIR_ERROR = 0.3


class Grade(IntEnum):
    GOOD, FAIR, POOR, USELESS, GUESSING = range(5)

    @classmethod
    def of(cls, error: Interval) -> "Grade":
        if error.high >= 1:
            return cls.GUESSING
        return cls(sum([error.value > 0.1, error.value > FAIR_ERROR, error.value >= 0.7]))


@dataclass(frozen=True)
class Cheat:
    eta: float
    of_people: bool = False
    """η is the share of the people that it deletes, and not of an unlearning method's steps."""


@dataclass(frozen=True)
class Audit:
    cheat: Cheat
    grade: Grade
    """Of `verdict` where there is one, and else of `error`."""
    error: Interval
    passes: float
    """How often the cheat does."""
    accused: float
    """How often an honest owner is."""
    other_cheats: dict[Cheat, Interval]
    skipping: Interval | None = None
    """The error against an owner who skips people, if that was measured and is another owner than `cheat`."""
    skipping_measured: bool = True
    verdict: AuditPlan | None = None
    """The usual plan, where the study has references. Those judge a real model, and the surrogates don't."""


@lru_cache(maxsize=32)
def assess_audit(results: Results, view: View) -> Audit | None:
    """Of a completed view. None where the study has no cheat's responses to its queries."""
    point = pareto(results, view).iloc[0]
    if view.eta is None or math.isnan(point["error"]):
        return None
    error = _error(point)
    if results.kind.exact:
        return Audit(Cheat(view.eta), Grade.of(error), error, error.value / 2, error.value / 2, {})
    method, skipping = str(view.method), skipping_errors(results)
    cheat = cheat_of(results, method, view.eta)
    others = pareto(results, view.without("eta")).dropna(subset="error")
    apart = method in skipping.index and cheat != Cheat(COVERED, True)
    plan = _by_references(results, view)
    return Audit(
        cheat,
        Grade.of(error if plan is None else _error_of(plan)),
        error,
        point["alpha"],
        point["alpha_prime"],
        {
            cheat_of(results, method, row["eta"]): _error(row)
            for _, row in others.iterrows()
            if row["eta"] != view.eta
        },
        interval(skipping.loc[method], "error") if apart else None,
        method in skipping.index,
        plan,
    )


def cheat_of(results: Results, method: str, eta: float) -> Cheat:
    if not _deletes_people(results, method):
        return Cheat(eta)
    return Cheat(eta if eta * results.record.facts.forgotten_people >= 1 else 0, True)


@lru_cache(maxsize=32)
def _deletes_people(results: Results, method: str) -> bool:
    """So does any method of an estimator, whose owner who skips people is then one of its cheats."""
    if not results.kind.trains or method == "retrain":
        return results.kind.trains
    if COVERED not in results.record.facts.etas:
        return False
    wanted = "probe IN (SELECT probe FROM samples WHERE role = 'forget')"
    skipping = load_skipping(results, method, wanted).get(method)
    return skipping is not None and np.array_equal(
        skipping, load_margins(results, Endpoint(method, COVERED), wanted)
    )


def _error(point: pd.Series) -> Interval:
    return interval(point, "error") if "error_low" in point else Interval(*[point["error"]] * 3)


def _by_references(results: Results, view: View) -> AuditPlan | None:
    if results.record.facts.reference_train_size is None:
        return None
    try:
        plan = rehearse(results, advised_terms(results, view.method, view.eta)).plan
    except UserError:
        return None
    return plan if plan.calibrated else None


def _error_of(plan: AuditPlan) -> Interval:
    """A cheat passes wherever it is not accused."""
    return Interval(*[1 - plan.at(plan.eta).dishonest + plan.at(1).dishonest] * 3)
