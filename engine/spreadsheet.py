"""CSV in which users' text stays text when a spreadsheet opens it."""

import pandas as pd

_FORMULA = r"[=@\t\r]|[+-](?!(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?$)"


def to_csv(frame: pd.DataFrame) -> str:
    """Numbers keep full precision. Text that would start a formula gets a leading apostrophe."""
    safe = frame.copy(deep=False)
    for name in frame.columns:
        if frame[name].dtype == "float32":
            # The same digits as JSON and SQL give.
            safe[name] = frame[name].astype("float64")
        elif not pd.api.types.is_numeric_dtype(frame[name]):
            safe[name] = _as_text(frame[name])
    safe.columns = pd.Index(_as_text(frame.columns.to_series()))
    return str(safe.to_csv(index=False, lineterminator="\n"))


def _as_text(values: pd.Series) -> pd.Series:
    text = values.astype("string[python]")
    return text.mask(text.str.match(_FORMULA, na=False), "'" + text)
