"""The trade-off between error and advantage."""

import pandas as pd

from ..store.reader import Results
from .kinds import reader
from .view import View, checked


def pareto(results: Results, view: View | None = None, secret: str | None = None) -> pd.DataFrame:
    """A row a method, η, protocol and budget that the view leaves open; the mean over secrets, or one."""
    view = checked(results, view or View())
    if secret is not None:
        return reader(results).secret_tradeoff(results, secret, view)
    stored = results.table("tradeoff", **view.given())
    if stored.empty and results.record.facts.get("continuous"):
        return reader(results).mean_tradeoff(results, view)
    return stored
