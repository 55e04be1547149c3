"""A filtered list of secrets, and what decoys and other models say of it: what the Samples page shows."""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
import pandas as pd

from ..levels import LEVEL
from ..store.reader import Results
from .replication import decoy_percentiles
from .samples import RANKED_AS, Band, metrics, per_view, q_column, ranked_as, samples
from .view import View

_BINS = 40
_MOST_POINTS = 1_500


@dataclass(frozen=True)
class Selection:
    by: str = "advantage"
    band: Band = field(default_factory=Band)
    """Percentiles among all secrets, whatever the other filters keep."""
    labels: tuple[str, ...] = ()
    significant: bool = False

    def metric(self, results: Results) -> str:
        return ranked_as(results, self.by)


@lru_cache(maxsize=4)
def ranked(results: Results, view: View, by: str) -> pd.DataFrame:
    """`samples`, with the metric's value at the same rank among as many `decoys`. Do not change it."""
    rows, decoys = samples(results, view, by), decoy_percentiles(results, view, by)
    if decoys is None:
        return rows
    # The highest of n secrets is expected at percentile 100·n/(n + 1), not at the top of many more decoys.
    count = rows["percentile"].count()
    expected = (rows["percentile"] * (count - 1) + 100) / (count + 1)
    return rows.assign(decoys=np.interp(expected, decoys["percentile"], decoys["value"]))


def rankable(results: Results, view: View) -> list[str]:
    """The metrics that are numbers, that have values here, and that rank as no other does, with `q_value`."""
    rows = ranked(results, view, "advantage")
    numbers = [name for name in metrics(results) if pd.api.types.is_float_dtype(rows[name])]
    return [
        name
        for name in numbers
        if (name == "q_value" or name not in RANKED_AS) and (name == "advantage" or rows[name].notna().any())
    ]


def labels(results: Results, view: View) -> list[str]:
    """None if all the secrets share one, as texts do."""
    found = sorted(ranked(results, view, "advantage")["label"].dropna().unique())
    return found if len(found) > 1 else []


def selected(results: Results, view: View, selection: Selection) -> pd.DataFrame:
    rows = ranked(results, view, selection.by)
    keep = np.ones(len(rows), bool)
    if not selection.band.everything:
        keep &= selection.band.holds(rows[selection.metric(results)].to_numpy(float))
    if selection.labels:
        keep &= rows["label"].isin(selection.labels).to_numpy()
    if selection.significant and (tested := q_column(results, selection.by)):
        keep &= (rows[tested] < LEVEL).to_numpy()
    return rows if keep.all() else rows[keep]


def histogram(results: Results, view: View, selection: Selection) -> pd.DataFrame:
    """A row a bin: how many `secrets` it holds, how many are `selected`, and how many `decoys` it would."""
    values = ranked(results, view, selection.by)[selection.metric(results)].to_numpy(float)
    values = values[np.isfinite(values)]
    decoys = decoy_percentiles(results, view, selection.by)
    edges = np.histogram_bin_edges(values if decoys is None else np.append(values, decoys["value"]), _BINS)
    unfiltered = selection == Selection(selection.by)
    chosen = values if unfiltered else selected(results, view, selection)[selection.metric(results)].dropna()
    bins = pd.DataFrame(
        {
            "low": edges[:-1],
            "high": edges[1:],
            "secrets": np.histogram(values, edges)[0],
            "selected": np.histogram(chosen, edges)[0],
        }
    )
    if decoys is None:
        return bins
    below = np.interp(edges[1:], decoys["value"], decoys["percentile"]) / 100
    return bins.assign(decoys=np.diff(below, prepend=0) * len(values))


def halves(results: Results, view: View, metric: str, band: Band) -> pd.DataFrame:
    """A metric on each half of the models, and whether the `first` half's value is in the band.

    Of a large study, an even draw from the secrets in the band and another from the rest.
    """
    rows = per_view(results, view, "sample_halves")[["sample", f"{metric}_a", f"{metric}_b"]].dropna()
    rows = rows.set_axis(["sample", "first", "second"], axis=1)
    inside = band.holds(rows["first"].to_numpy(float))
    parts = rows[~inside].assign(chosen=False), rows[inside].assign(chosen=True)
    return pd.concat([part.iloc[:: len(part) // _MOST_POINTS + 1] for part in parts], ignore_index=True)


def noise_range(results: Results, view: View, metric: str) -> tuple[float, float] | None:
    """Where 95% of the decoys lie."""
    if (decoys := decoy_percentiles(results, view, metric)) is None:
        return None
    low, high = np.interp([2.5, 97.5], decoys["percentile"], decoys["value"])
    return float(low), float(high)


def quantiles(results: Results, view: View, metric: str) -> pd.DataFrame:
    """The metric at each `percentile` of the `secrets`, and of the `decoys` where there are any."""
    values, levels = (
        np.sort(per_view(results, view, "sample_leakage")[metric].dropna()),
        np.linspace(0, 100, 201),
    )
    # As np.percentile, which is slow at this many levels.
    secrets = np.interp(levels, np.linspace(0, 100, len(values)), values) if len(values) else np.nan
    rows = pd.DataFrame({"percentile": levels, "secrets": secrets})
    if (decoys := decoy_percentiles(results, view, metric)) is None:
        return rows
    return rows.assign(decoys=np.interp(levels, decoys["percentile"], decoys["value"]))


def secret_row(results: Results, view: View, secret: str) -> pd.Series | None:
    """The secret's row of `samples`, with its `rank` by advantage; None if there is no such secret."""
    rows = ranked(results, view, "advantage")
    found = rows[rows["sample"] == secret]
    return found.assign(rank=found.index + 1).iloc[0] if len(found) else None
