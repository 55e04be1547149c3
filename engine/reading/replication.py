"""Whether a selection of secrets is more than luck: against the decoys, and on other models."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..audit.compliance import Z95
from ..store.reader import Results
from .samples import Band, per_view, ranked_as
from .view import View


@dataclass(frozen=True)
class Replication:
    """The same selection made on each half of the models; every figure is the mean of the two ways."""

    metric: str
    half: int
    """Models in a half."""
    selected: float
    shown: float
    """The selection's mean on the half that chose it."""
    replicated: float
    """Its mean on the other half."""
    margin: float
    """The half-width of a 95% interval for `replicated`."""
    everyone: float
    overlap: float
    """The share of one half's list that is on the other's."""
    chance: float
    """That share for a list drawn at random."""

    @property
    def holds(self) -> bool:
        return bool((self.replicated - self.everyone) * np.sign(self.shown - self.everyone) > self.margin)


def top_band(results: Results) -> Band:
    """The top 1%; or the top quarter, where that would be a secret or two."""
    return Band(99 if results.record.facts.secrets >= 200 else 75)


def replication(results: Results, view: View, by: str, band: Band) -> Replication | None:
    """None for exact values, which have no halves, and where the band selects nothing or everything."""
    metric = ranked_as(results, by)
    if band.everything or f"{metric}_a" not in results.columns.get("sample_halves", ()):
        return None
    halves = (
        per_view(results, view, "sample_halves")[[f"{metric}_a", f"{metric}_b"]].dropna().to_numpy(float).T
    )
    lists = [band.holds(half) for half in halves]
    selected = float(np.mean([chosen.sum() for chosen in lists]))
    if not all(chosen.any() for chosen in lists) or selected == halves.shape[1]:
        return None
    return Replication(
        metric=metric,
        half=results.record.facts.models // 2,
        selected=selected,
        shown=(halves[0][lists[0]].mean() + halves[1][lists[1]].mean()) / 2,
        replicated=(halves[1][lists[0]].mean() + halves[0][lists[1]].mean()) / 2,
        margin=Z95 * halves.std() / np.sqrt(selected),
        everyone=halves.mean(),
        overlap=(lists[0] & lists[1]).sum() / selected,
        chance=selected / halves.shape[1],
    )


def decoy_percentiles(results: Results, view: View, by: str) -> pd.DataFrame | None:
    """`percentile` and `value` of a metric among the decoys; None where values are exact or all NULL."""
    metric = ranked_as(results, by)
    if metric not in results.columns.get("decoy_leakage", ()):
        return None
    rows = per_view(results, view, "decoy_leakage")[["percentile", metric]].dropna()
    return rows.rename(columns={metric: "value"}) if len(rows) else None
