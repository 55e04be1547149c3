"""The few numbers that sum up an audit, or one secret in it. None comes without its floor or interval."""

from dataclasses import dataclass

import pandas as pd

from ..levels import LEVEL
from ..reading.samples import per_view
from ..reading.selection import noise_range, ranked
from ..reading.tradeoff import pareto
from ..reading.view import View, completed
from ..store.reader import Results
from .terms import counted, figure, interval, term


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
    q_values = per_view(results, view, "sample_leakage")["q_value"].dropna()
    leaking = KeyFigure(
        "Leak significantly",
        f"{(q_values < LEVEL).sum():,}",
        f"of {counted(len(q_values), results.record.facts.secret_kind)}",
        f"Those whose advantage stands out from the decoys', at a false-discovery rate of {LEVEL:.0%}.",
    )
    return _known(
        _of(point, "error", f"95%: {interval(point, 'error')}"),
        _of(point, "advantage", f"95%: {interval(point, 'advantage')}", "Mean advantage"),
        leaking,
        _of(point, "advantage_in_sample", f"noise floor {figure(point['noise_floor'])}"),
    )


def secret_figures(results: Results, view: View, secret: str) -> list[KeyFigure]:
    """Each beside the range that holds 95% of the decoys."""
    if (row := secret_row(results, view, secret)) is None:
        return []
    if results.kind.exact:
        return _known(*(_of(row, name, "exact") for name in ("advantage", "bound", "exposure", "gamma")))
    figures = []
    for name in ("advantage", "exposure", "gamma", "advantage_in_sample"):
        if limits := noise_range(results, view, name):
            figures.append(_of(row, name, f"noise: {figure(limits[0])} to {figure(limits[1])}"))
    return _known(*figures)


def secret_row(results: Results, view: View, secret: str) -> pd.Series | None:
    """The secret's row of `samples`, with its `rank` by advantage; None if there is no such secret."""
    rows = ranked(results, view, "advantage")
    found = rows[rows["sample"] == secret]
    return found.assign(rank=found.index + 1).iloc[0] if len(found) else None


def _of(row: pd.Series, column: str, beside: str, title: str | None = None) -> KeyFigure | None:
    if pd.isna(row.get(column)):
        return None
    return KeyFigure(title or term(column).title, figure(row[column]), beside, term(column).meaning)


def _known(*figures: KeyFigure | None) -> list[KeyFigure]:
    return [each for each in figures if each is not None]
