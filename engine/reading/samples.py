"""The secrets of a study, ranked by what an audit leaks about them."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from ..arrays import Bools, Floats
from ..errors import UserError, suggest
from ..store.reader import Results
from .kinds import reader
from .view import AXES, View, completed

RANKED_AS = {
    "q_value": "advantage",
    "advantage_low": "advantage",
    "advantage_high": "advantage",
    "gamma_q_value": "gamma",
    "exposure_q_value": "exposure",
}
"""Columns that rank the secrets as another metric does, and so share its decoys and halves."""
Q_VALUES = {
    "advantage": "q_value",
    "advantage_steady": "q_value",
    "evidence": "q_value",
    "gamma": "gamma_q_value",
    "exposure": "exposure_q_value",
}
_NO_METRIC = {
    *AXES, "sample", "label", "auditor", "exposure_auditor", "noise_floor", "gamma_floor", "certificate",
    "certificate_tight",
}  # fmt: skip
_FIRST = (
    "sample", "label", "percentile", "advantage", "advantage_low", "advantage_high", "q_value", "exposure",
    "signal", "gamma", "gamma_raw", "gamma_floor", "gamma_q_value",
)  # fmt: skip


@dataclass(frozen=True)
class Band:
    """A range of percentiles, 0 to 100, with both ends and their ties included."""

    low: float = 0
    high: float = 100

    def __post_init__(self) -> None:
        if not 0 <= self.low <= self.high <= 100:
            raise UserError(
                f"The percentiles {self.low:g} to {self.high:g} are no range. Give P or LOW:HIGH, "
                "with 0 ≤ LOW ≤ HIGH ≤ 100."
            )

    @classmethod
    def parse(cls, text: str) -> "Band":
        try:
            return cls(*(float(part) for part in text.split(":", 1)))
        except ValueError:
            raise UserError(
                f"{text!r} is no percentile. Give one such as 99, or a range such as 90:99."
            ) from None

    @property
    def everything(self) -> bool:
        return self == Band()

    def holds(self, values: Floats) -> Bools:
        known = values[np.isfinite(values)].astype(np.float64)
        if not len(known):
            return np.zeros(len(values), bool)
        low, high = np.percentile(known, [self.low, self.high])
        return np.asarray((values >= low) & (values <= high))


def metrics(results: Results) -> list[str]:
    """What `samples` can rank by."""
    return _ordered([name for name in results.columns.get("sample_leakage", ()) if name not in _NO_METRIC])


def ranked_as(results: Results, by: str) -> str:
    """The metric whose order, decoys and halves a column has."""
    columns = results.columns.get("sample_leakage", ())
    metric = "evidence" if by == "q_value" and "evidence" in columns else RANKED_AS.get(by, by)
    return metric if metric in columns else by


def steadiest(results: Results) -> str:
    """The estimate of the advantage whose ranking comes out most alike on other models."""
    return "advantage_steady" if "advantage_steady" in metrics(results) else "advantage"


def q_column(results: Results, by: str) -> str | None:
    """The column that tests this metric. No metric is judged by another's test."""
    name = Q_VALUES.get(RANKED_AS.get(by, by))
    return name if name in results.columns.get("sample_leakage", ()) else None


def per_view(results: Results, view: View, table: str) -> pd.DataFrame:
    """The rows of `sample_leakage`, `sample_halves` or `decoy_leakage` for one audit, stored or computed."""
    return _per_view(results, completed(results, view), table).copy(deep=False)


@lru_cache(maxsize=6)
def _per_view(results: Results, view: View, table: str) -> pd.DataFrame:
    if table not in results.columns:
        return pd.DataFrame()
    key = {axis: value for axis, value in view.given().items() if axis in results.columns[table]}
    stored = results.table(table, [name for name in results.columns[table] if name not in AXES], **key)
    if len(stored):
        return stored
    return reader(results).leakage(results, view, table).drop(columns=list(AXES), errors="ignore")


def samples(
    results: Results, view: View | None = None, by: str = "advantage", band: Band | None = None
) -> pd.DataFrame:
    """A row a secret, highest first; for a q-value, most significant first. NULLs come last, in no band.

    `predicted` also ranks the retained samples that are no secret.
    """
    view = completed(results, view)
    if by not in metrics(results):
        raise UserError(f"Samples cannot be ranked by {by!r}. {suggest(by, metrics(results))}")
    rows = per_view(results, view, "sample_leakage")
    if by == "predicted":
        rows = pd.concat([rows, per_view(results, view, "unvaried_leakage")], ignore_index=True)
    values = rows[ranked_as(results, by)].to_numpy(np.float64)
    known = np.sort(values[np.isfinite(values)])
    order = np.argsort(-values, kind="stable")
    if band is not None and not band.everything:
        order = order[band.holds(values)[order]]
    # The highest percentile whose threshold this value reaches.
    rank = np.searchsorted(known, values[order], "right")
    percentile = 100 * (rank - 1) / (len(known) - 1) if len(known) > 1 else np.full(len(order), 100.0)
    rows = rows.take(order).assign(percentile=np.where(np.isfinite(values[order]), percentile, np.nan))
    if "label" not in rows:
        labels = results.remembered("samples", "sample", "label").drop_duplicates("sample")
        rows = rows.merge(labels, on="sample", how="left")
    return rows[_ordered(list(rows.columns))].reset_index(drop=True)


def _ordered(names: list[str]) -> list[str]:
    return [name for name in _FIRST if name in names] + [name for name in names if name not in _FIRST]
