"""Whom an audit exposes, and how far that and any list of them can be trusted."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import pandas as pd

from ..audit.auditors.choice import PAPERS
from ..audit.compliance import Z95
from ..audit.intervals import Interval
from ..levels import LEVEL
from ..reading.comparison import interval
from ..reading.replication import Replication, replication
from ..reading.samples import Band, per_view, q_column
from ..reading.tradeoff import pareto
from ..reading.view import View
from ..store.reader import Results
from ..study.training import BLOCK

Extent = Literal["unmeasured", "named", "diffuse", "unreliable", "undetected"]
"""A `diffuse` leak shows in the mean, but in no one secret. An `unreliable` study can show no absence."""


@dataclass(frozen=True)
class Exposure:
    extent: Extent
    tested: int
    untested: int
    named: int
    worst: float
    """The highest advantage among the named."""
    of_named: float
    of_rest: float
    mean: Interval
    direct: Interval | None
    """The mean advantage from asking about each sample itself, if chance cannot explain it."""
    named_directly: int
    worse_directly: bool
    """Such questions reveal more than this audit's do."""
    auditor: str


@lru_cache(maxsize=32)
def assess_exposure(results: Results, view: View) -> Exposure:
    """Of a completed view of a study of surrogates."""
    point = pareto(results, view).iloc[0]
    secrets = per_view(results, view, "sample_leakage").dropna(subset="advantage")
    found, mean = secrets["q_value"] < LEVEL, interval(point, "advantage")
    extents: dict[Extent, object] = {
        "unmeasured": math.isnan(mean.value),
        "named": found.any(),
        "diffuse": mean.low > 0,
        "unreliable": results.record.facts.failed_checks,
        "undetected": True,
    }
    direct = _direct(secrets["exposure"])
    directly = int((secrets["exposure_q_value"] < LEVEL).sum()) if "exposure_q_value" in secrets else 0
    higher = direct is not None and direct.low > mean.high
    return Exposure(
        extent=next(name for name, holds in extents.items() if holds),
        tested=len(secrets),
        untested=untested(results),
        named=int(found.sum()),
        worst=_worst(secrets[found]),
        of_named=secrets["advantage"][found].mean(),
        of_rest=secrets["advantage"][~found].mean(),
        mean=mean,
        direct=direct,
        named_directly=directly,
        worse_directly=view.protocol != "target" and (higher or (directly > 0 and not found.any())),
        auditor=point.get("auditor", PAPERS),
    )


def untested(results: Results) -> int:
    """The retained samples that are in every surrogate, and so cannot be tested."""
    facts, share = results.record.facts, results.record.settings.share or 0
    if facts.train_size is None or facts.secret_kind != "sample" or share <= 1 - 1 / BLOCK:
        return 0
    return facts.train_size - facts.forget + facts.secrets // 2 - facts.secrets


def at_noise_floor(point: pd.Series) -> bool:
    """Whether the mean of Eq. 57 passes its floor by sampling error at most, or not at two decimals."""
    error = point["noise_floor_sd"] * math.sqrt(1 / max(point["secrets"], 1) + 1 / point["decoys"])
    return bool(point["advantage_in_sample"] - point["noise_floor"] <= max(Z95 * error, 0.005))


def _direct(exposure: pd.Series) -> Interval | None:
    mean, width = exposure.mean(), Z95 * exposure.sem()
    return Interval(mean, mean - width, mean + width).within(-1, 1) if mean > width else None


def _worst(named: pd.DataFrame) -> float:
    """The test is finer than the count of right guesses, which for a faint leak can even be negative."""
    counted = float(named["advantage"].max())
    return float(named["advantage_steady"].max()) if counted <= 0 and "advantage_steady" in named else counted


@dataclass(frozen=True)
class Ranking:
    again: Replication
    standing: Literal["replicates", "unordered", "noise"]
    """`unordered` where the test finds leaks, but half of the models are too few to rank them."""


def assess_ranking(results: Results, view: View, by: str, band: Band) -> Ranking | None:
    if (again := replication(results, view, by, band)) is None:
        return None
    named = (per_view(results, view, "sample_leakage")[q_column(results, by) or "q_value"] < LEVEL).any()
    return Ranking(again, "replicates" if again.holds else "unordered" if named else "noise")
