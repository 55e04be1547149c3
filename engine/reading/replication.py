"""Whether a selection of secrets is more than luck: against the decoys, and on other models."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..audit.compliance import Z95
from ..store.reader import Results
from .samples import RANKED_AS, Band, per_view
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

    def __str__(self) -> str:
        verdict = "" if self.holds else " That does not stand out from all secrets: treat this list as noise."
        return (
            f"Chosen on {self.half} of the models, this selection shows a mean "
            f"{self.metric} of {self.shown:.3f}; "
            f"on the other {self.half} it replicates at {self.replicated:.3f}, "
            f"against {self.everyone:.3f} for "
            f"all secrets.{verdict} The two halves' lists share {self.overlap:.0%} of their secrets "
            f"({self.chance:.0%} by chance)."
        )


def replication(results: Results, view: View, by: str, band: Band) -> Replication | None:
    """None for exact values, which have no halves, and where the band selects nothing or everything."""
    metric = RANKED_AS.get(by, by)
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
        half=results.record.facts["models"] // 2,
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
    metric = RANKED_AS.get(by, by)
    if metric not in results.columns.get("decoy_leakage", ()):
        return None
    rows = per_view(results, view, "decoy_leakage")[["percentile", metric]].dropna()
    return rows.rename(columns={metric: "value"}) if len(rows) else None


def against_decoys(results: Results, view: View, by: str, band: Band) -> str | None:
    """A sentence that sets the band's lower edge beside the same percentile of the decoys."""
    decoys = decoy_percentiles(results, view, by)
    if decoys is None or band.low == 0:
        return None
    metric = RANKED_AS.get(by, by)
    values = per_view(results, view, "sample_leakage")[metric].dropna()
    if values.empty:
        return None
    return (
        f"Percentile {band.low:g} of {metric} is "
        f"{np.percentile(values, band.low):.3f} among the secrets, and "
        f"{np.interp(band.low, decoys['percentile'], decoys['value']):.3f} among "
        "decoys that no model was trained on."
    )
