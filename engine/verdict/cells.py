"""Cells of text, as a deployed model takes them."""

import io

import pandas as pd


def typed(cells: pd.DataFrame, types: dict[str, str] | None = None) -> pd.DataFrame:
    """Cells of text as `pandas.read_csv` gives them, which is how most models met their training data."""
    known = {name: kind for name, kind in (types or {}).items() if kind != "object"}
    text = io.StringIO(cells.to_csv(index=False))
    return pd.read_csv(text, dtype=known, low_memory=False, skip_blank_lines=False)
