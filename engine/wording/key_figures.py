"""The few numbers that sum up an audit, or one secret in it. None comes without its floor or interval."""

from dataclasses import dataclass

import pandas as pd

from ..assessment.audit import assess_audit
from ..assessment.exposure import assess_exposure
from ..levels import LEVEL
from ..reading.selection import noise_range, secret_row
from ..reading.tradeoff import pareto
from ..reading.view import View, completed
from ..store.reader import Results
from .terms import counted, error_limits, figure, interval, term


@dataclass(frozen=True)
class KeyFigure:
    title: str
    value: str
    beside: str
    """Its interval, or what noise alone gives."""
    meaning: str


def audit_figures(results: Results, view: View | None = None) -> list[KeyFigure]:
    view = completed(results, view)
    point = pareto(results, view).iloc[0]
    if results.kind.exact:
        return _known(
            _of(point, "error", "exact"),
            _of(point, "advantage", "exact", "Mean advantage"),
            _of(point, "advantage_p99", "exact"),
            _of(point, "bound", "exact"),
        )
    found, audit, facts = assess_exposure(results, view), assess_audit(results, view), results.record.facts
    leaking = KeyFigure(
        "Exposed",
        f"{found.named:,}",
        f"of {counted(found.tested, facts.secret_kind)}",
        f"Those whom the answers reveal more than chance explains. About {LEVEL:.0%} may be false alarms.",
    )
    mean = _of(point, "advantage", f"95%: {interval(point, 'advantage')}", "Mean advantage")
    clipped, healthy = point[["error"]].astype(float).clip(upper=1).round(3), not facts.failed_checks
    top = _of(point, "advantage_p99", f"noise alone: {figure(point['decoy_p99'])}")
    return _known(
        _of(clipped, "error", f"95%: {error_limits(audit.error)}") if audit else None,
        mean if found.mean.low > 0 or healthy else None,
        leaking if found.named or healthy else None,
        top if found.tested >= 100 and healthy else None,
    )


def secret_figures(results: Results, view: View, secret: str) -> list[KeyFigure]:
    """Each beside the range that holds 95% of the decoys."""
    if (row := secret_row(results, view, secret)) is None:
        return []
    if results.kind.exact:
        return _known(*(_of(row, name, "exact") for name in ("advantage", "bound", "exposure", "gamma")))
    figures = []
    for name in ("advantage", "exposure", "gamma"):
        if limits := noise_range(results, view, name):
            figures.append(_of(row, name, f"noise: {figure(limits[0])} to {figure(limits[1])}"))
    return _known(*figures, _of(row, "predicted", "a ranking, not evidence"))


def _of(row: pd.Series, column: str, beside: str, title: str | None = None) -> KeyFigure | None:
    if pd.isna(row.get(column)):
        return None
    return KeyFigure(title or term(column).title, figure(row[column]), beside, term(column).meaning)


def _known(*figures: KeyFigure | None) -> list[KeyFigure]:
    return [each for each in figures if each is not None]
