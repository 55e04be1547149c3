"""Cells of text, as a deployed model takes them and names its classes."""

import io
import math

import pandas as pd


def typed(cells: pd.DataFrame, types: dict[str, str] | None = None) -> pd.DataFrame:
    """Cells of text as `pandas.read_csv` gives them, which is how most models met their training data."""
    known = {name: kind for name, kind in (types or {}).items() if kind != "object"}
    text = io.StringIO(cells.to_csv(index=False))
    return pd.read_csv(text, dtype=known, low_memory=False, skip_blank_lines=False)


def same_class(name: object, other: object) -> bool:
    """1, 1.0 and "1" name one class, and so do true and "True"."""
    return class_key(name) == class_key(other)


def class_key(name: object) -> float | str:
    text = str(name).strip()
    try:
        return float(text) if math.isfinite(float(text)) else text
    except ValueError:
        return text.lower() if text.lower() in ("true", "false") else text
