"""Tables on standard output; progress and notes on standard error. Users' text is never markup."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any, Self

import click
import pandas as pd
from rich import progress as bars
from rich.console import Console
from rich.table import Table
from rich.text import Text

from engine.progress import Progress
from engine.spreadsheet import to_csv

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def note(text: str) -> None:
    click.echo(_CONTROL.sub("\ufffd", text), err=True)


def say(sentences: Iterable[str], heading: str) -> None:
    """A heading and its points on standard output; nothing if there are none."""
    points = [_CONTROL.sub("\ufffd", sentence) for sentence in sentences]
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
        return _CONTROL.sub("\ufffd", str(value)).replace("\n", " ")
    if column in ("eta", "sigma", "strength") or column.endswith("q_value"):
        return f"{value:.3g}"
    return f"{value:.1f}" if column == "percentile" else f"{value:z.3f}"


class ConsoleProgress(Progress):
    """Bars with the time left in a terminal; in a log, a line for each tenth. Use it in a `with`."""

    def __init__(self) -> None:
        self._bars = bars.Progress(
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.TaskProgressColumn(),
            bars.TimeRemainingColumn(elapsed_when_finished=True),
            console=Console(stderr=True),
            speed_estimate_period=3600,
            disable=not sys.stderr.isatty(),
        )

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bars.disable:
            self._bars.stop()

    def start(self, stage: str, total: float, done: float = 0) -> None:
        self._bars.advance(self._bars.add_task(stage, total=total, completed=int(done)), done % 1)
        self._log()

    def advance(self, units: float = 1) -> None:
        task = self._bars.tasks[-1]
        tenth = task.percentage // 10
        self._bars.advance(task.id, units)
        if task.percentage // 10 > tenth:
            self._log()

    def note(self, text: str) -> None:
        if self._bars.disable:
            note(text)
        else:
            self._bars.console.print(Text(_CONTROL.sub("\ufffd", text)))

    def _log(self) -> None:
        task = self._bars.tasks[-1]
        if self._bars.disable:
            left = f", about {task.time_remaining:.0f} s left" if task.time_remaining else ""
            note(f"{task.description}: {task.percentage:.0f}%{left}")
