"""What the guide predicts: a ranking of the retained samples, which is no evidence about any one of them."""

import pandas as pd

from ..store.reader import Results
from .samples import per_view
from .view import View


def unvaried(results: Results, view: View) -> pd.DataFrame:
    """`sample` and `predicted` for the retained samples that no surrogate varies."""
    return per_view(results, view, "unvaried_leakage").reindex(columns=["sample", "predicted"])


def agreement(results: Results, view: View) -> float | None:
    """Spearman's correlation of `predicted` with the measured advantage, whose noise lowers it."""
    rows = per_view(results, view, "sample_leakage").reindex(columns=["predicted", "advantage"]).dropna()
    if len(rows) < 3 or rows.nunique().min() < 2:
        return None
    return float(rows.rank().corr().iloc[0, 1])
