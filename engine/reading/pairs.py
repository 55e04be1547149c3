"""Two studies side by side."""

import pandas as pd

from ..store.reader import Results
from .tradeoff import Lens, fronts
from .view import View, completed

Side = tuple[Results, View]


def names(first: Side, second: Side) -> tuple[str, str]:
    """Lettered, because both sides may be views of one study."""
    return f"A: {first[0].name}", f"B: {second[0].name}"


def paired_fronts(first: Side, second: Side, level: str = "mean") -> pd.DataFrame:
    """Each side's held-out or exact curve up to its budget, told apart by `study`."""
    parts = []
    for name, (results, view) in zip(names(first, second), (first, second), strict=True):
        rows = fronts(results, view, Lens(level=level))
        rows = rows[
            (rows["curve"] == rows["curve"].iloc[0]) & (rows["budget"] <= completed(results, view).budget)
        ]
        parts.append(rows.assign(study=name))
    return pd.concat(parts, ignore_index=True)
