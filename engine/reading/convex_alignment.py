"""The rows behind each panel of Fig. 3."""

from functools import lru_cache

import numpy as np
import pandas as pd

from ..store.reader import Results
from .convex import solution
from .view import View

# Closer together towards η = 1, where γ_Q diverges.
_GAPS = np.geomspace(0.02, 1, 24)


@lru_cache(maxsize=16)
def trend(results: Results, varies: str, view: View, secret: str) -> pd.DataFrame:
    """One target's γ_Q, λ_conv and κ, over `eta` from 0 to 2 or over draws of `queries`; none where c = 0."""
    assert view.method and view.protocol and view.budget and view.eta is not None
    etas = np.concatenate([1 - _GAPS[::-1], 1 + _GAPS]).tolist() if varies == "eta" else [view.eta]
    rows = solution(results).alignment(varies, view.method, etas, view.protocol, view.budget, secret)
    kept = [name for name in ("eta", "repeat", "gamma", "lambda_conv", "kappa") if name in rows]
    return rows[kept].dropna()


@lru_cache(maxsize=16)
def forget_trend(results: Results, view: View) -> pd.DataFrame:
    """Percentiles of γ_Q for each of the other forget sets, which only the study's first method unlearned."""
    rows = results.table("alignment", varies="forget", **view.without("method", "sigma").given())
    kept = ["method", "forget_size", "forget_share", "repeat", "gamma_p50", "gamma_p90", "gamma_p99"]
    return rows.reindex(columns=kept).dropna()
