"""How easily each method is audited, and what its audit leaks, read off the stored trade-off curves."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..audit.intervals import Interval

ERROR_STEP = 0.05
_ERRORS = ("error", "error_low", "error_high")
_ADVANTAGES = ("advantage", "advantage_low", "advantage_high")


def at_share(curves: pd.DataFrame, share: float) -> pd.DataFrame:
    """One method's curve for an owner who achieved `share` of the honest shift; empty if none came near.

    `curves` has a row an η and budget, in that order. The result lies between those of the first two η that
    enclose it. Nothing was measured there, so the error's interval spans both of theirs.
    """
    columns = ["shift_share", *_ERRORS, *_ADVANTAGES, "eta", "budget"]
    by_eta = curves[columns].to_numpy(np.float64).reshape(curves["eta"].nunique(), -1, len(columns))
    for one, other in zip(by_eta, [*by_eta[1:], by_eta[-1]], strict=True):
        start, end = one[0, 0], other[0, 0]
        if start <= share <= end or end <= share <= start:
            weight = (share - start) / (end - start) if end != start else 0.0
            between = dict(zip(columns, (one + weight * (other - one)).T, strict=True))
            if 0 < weight < 1:
                between["error_low"] = np.minimum(one, other)[:, columns.index("error_low")]
                between["error_high"] = np.maximum(one, other)[:, columns.index("error_high")]
            return pd.DataFrame(between)
    return curves.iloc[:0]


def beats_guessing(rows: pd.DataFrame) -> bool:
    """Whether any row does. At a share, the interval's nearer end is the better guide to sampling error."""
    error, low, high = (rows[name].to_numpy(np.float64) for name in _ERRORS)
    return bool((error + np.minimum(high - error, error - low) < 1).any())


def usual_error(curves: list[pd.DataFrame]) -> float:
    """The lowest round error that most of the methods reach, of those whose largest audit beats guessing."""
    best = sorted(curve["error"].min() for curve in curves if beats_guessing(curve.tail(1)))
    if not best:
        return math.nan
    middle = float(best[len(best) // 2])
    rounded = round(max(1, math.ceil(middle / ERROR_STEP)) * ERROR_STEP, 2)
    return rounded if rounded < 1 else min(math.ceil(100 * middle) / 100, 0.99)


def at_error(curve: pd.DataFrame, error: float) -> dict[str, float]:
    """`leak_at_error` as the comparison of methods names it; NaN where the audit only guesses."""
    found = leak_at_error(curve, error) if beats_guessing(curve.tail(1)) else {}
    leak = Interval(*(found.get(name, math.nan) for name in _ADVANTAGES))
    return {"budget_at_error": found.get("budget", math.nan)} | leak.columns("advantage_at_error")


def leak_at_error(curve: pd.DataFrame, error: float, others: Sequence[str] = ()) -> dict[str, float]:
    """The budget at which the audit first reaches `error`, and the advantage and `others` there, if it does.

    A budget between two measured ones is an auditor who tosses a coin between them, so the errors are equal
    exactly. The interval allows for the budget's own uncertainty, as far as the largest one.
    """
    if not (curve["error"] <= error).any():
        return {}
    budgets = [_first_budget(curve, name, error) for name in _ERRORS]
    at = {
        name: np.interp(budgets, [0, *curve["budget"]], [0, *curve[name]]) for name in (*_ADVANTAGES, *others)
    }
    limits = {"advantage_low": at["advantage_low"].min(), "advantage_high": at["advantage_high"].max()}
    return {"budget": budgets[0]} | {name: float(limits.get(name, each[0])) for name, each in at.items()}


def _first_budget(curve: pd.DataFrame, column: str, error: float) -> float:
    """No queries at all give an error of 1."""
    errors, budgets = np.append(1, curve[column]), np.append(0, curve["budget"])
    if errors.min() > error:
        return float(budgets[-1])
    step = int(np.argmax(errors <= error))
    return step and float(np.interp(error, errors[[step, step - 1]], budgets[[step, step - 1]]))
