"""Tables on standard output; progress and notes on standard error. Users' text is never markup."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import click
import pandas as pd
from rich.console import Console
from rich.table import Table
from rich.text import Text

from engine.console import ConsoleProgress, note, printable
from engine.spreadsheet import to_csv

__all__ = ["ConsoleProgress", "note", "say", "show"]


def say(sentences: Iterable[str], heading: str) -> None:
    """A heading and its points on standard output; nothing if there are none."""
    points = [printable(sentence) for sentence in sentences]
    if points:
        click.echo("\n".join(["", heading, *(f"  - {point}" for point in points)]))


def show(
    frame: pd.DataFrame, form: str, columns: Sequence[str] | None = None, most: int | None = None
) -> None:
    """CSV and JSON hold everything. A table shows those of `columns` that exist, and `most` rows."""
    if form == "csv":
        click.echo(to_csv(frame), nl=False)
    elif form == "json":
        rows = frame.astype(object).where(frame.notna() & ~frame.isin([float("inf"), -float("inf")]), None)
        click.echo(json.dumps(rows.to_dict("records"), ensure_ascii=False, indent=1, default=str))
    else:
        _table(frame[[name for name in columns or frame.columns if name in frame]].head(most or len(frame)))
        if most is not None and len(frame) > most:
            note(f"Showing {most} of {len(frame):,} rows; --format csv gives them all.")


def _table(frame: pd.DataFrame) -> None:
    table = Table(box=None, header_style="bold", pad_edge=False, padding=(0, 1, 0, 1))
    for name in frame.columns:
        numeric = pd.api.types.is_numeric_dtype(frame[name])
        table.add_column(Text(str(name)), justify="right" if numeric else "left", no_wrap=True)
    for row in frame.itertuples(index=False):
        table.add_row(
            *(Text(_cell(str(name), value)) for name, value in zip(frame.columns, row, strict=True))
        )
    # As wide as it needs: a narrow terminal should wrap lines, never cut digits.
    Console(width=10_000, highlight=False).print(table)


def _cell(column: str, value: Any) -> str:
    if pd.isna(value):
        return "–"
    if not isinstance(value, float):
        return printable(str(value)).replace("\n", " ")
    if column in ("eta", "sigma", "strength") or column.endswith("q_value"):
        return f"{value:.3g}"
    return f"{value:.1f}" if column == "percentile" else f"{value:z.3f}"
