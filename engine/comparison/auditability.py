"""How easily each method is audited, and what its audit leaks, read off the stored trade-off curves."""

import math

import numpy as np
import pandas as pd

from .intervals import Interval

ERROR_STEP = 0.05
_ERRORS = ("error", "error_low", "error_high")
_ADVANTAGES = ("advantage", "advantage_low", "advantage_high")


def at_share(curves: pd.DataFrame, share: float) -> pd.DataFrame:
    """One method's curve for an owner who achieved `share` of the honest shift; empty if none came near.

    `curves` has a row an η and budget. The result lies between those of the first two η that enclose it.
    """
    columns = ["eta", "shift_share", *_ERRORS, *_ADVANTAGES]
    by_eta = [rows.set_index("budget")[columns].astype(float) for _, rows in curves.groupby("eta")]
    for one, other in zip(by_eta, [*by_eta[1:], *by_eta[-1:]], strict=True):
        start, end = one["shift_share"].iloc[0], other["shift_share"].iloc[0]
        if start <= share <= end or end <= share <= start:
            weight = (share - start) / (end - start) if end != start else 0.0
            return (one + weight * (other - one)).reset_index()
    return curves.iloc[:0]


def usual_error(curves: list[pd.DataFrame]) -> float:
    """The lowest round error that most of the methods reach, of those whose audit beats guessing."""
    best = sorted(curve["error"].min() for curve in curves if (curve["error_high"] < 1).any())
    if not best:
        return math.nan
    middle = float(best[len(best) // 2])
    rounded = round(max(1, math.ceil(middle / ERROR_STEP)) * ERROR_STEP, 2)
    return rounded if rounded < 1 else middle


def at_error(curve: pd.DataFrame, error: float) -> dict[str, float]:
    """The budget at which the audit first reaches `error`, and the advantage there.

    A budget between two whole ones is an auditor who tosses a coin between them, so the errors are equal
    exactly. No queries at all give error 1 and advantage 0.
    """
    ordered = curve.sort_values("budget")[["error", "budget", *_ADVANTAGES]].to_numpy(np.float64)
    points = np.vstack([[1, 0, 0, 0, 0], ordered])
    reached = np.flatnonzero(ordered[:, 0] <= error)
    if not len(reached) or not (curve["error_high"] < 1).any():
        return {"budget_at_error": math.nan} | Interval().columns("advantage_at_error")
    before, after = points[reached[0]], points[reached[0] + 1]
    _, budget, *leak = before + (after - before) * (before[0] - error) / (before[0] - after[0])
    return {"budget_at_error": budget} | Interval(*leak).columns("advantage_at_error")
