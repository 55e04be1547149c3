"""Progress and notes on standard error. Users' text is never markup or a control sequence."""

import re
import sys
from typing import Self

from rich import progress as bars
from rich.console import Console
from rich.text import Text

from .progress import Progress

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    return _CONTROL.sub("\ufffd", text)


def note(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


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
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bars.disable:
            self._bars.stop()

    def start(self, stage: str, total: float, done: float = 0) -> None:
        self._bars.start()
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
            self._bars.console.print(Text(printable(text)))

    def _log(self) -> None:
        task = self._bars.tasks[-1]
        if self._bars.disable:
            left = f", about {task.time_remaining:.0f} s left" if task.time_remaining else ""
            note(f"{task.description}: {task.percentage:.0f}%{left}")
