"""Open a study for a command, and say which of its audits is shown and whether it was defended."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from engine.reading.view import View
from engine.store import catalog
from engine.store.reader import Results

from .printing import note


def open_study(results: Path, name: str) -> Results:
    study = catalog.open_study(results, name)
    for failure in study.record.facts.failed_checks:
        note(failure)
    if defence := study.record.facts.defence:
        note(defence)
    return study


@contextmanager
def open_studies(results: Path, names: Iterable[str]) -> Iterator[list[Results]]:
    with ExitStack() as stack:
        yield [stack.enter_context(open_study(results, name)) for name in names]


def announced(view: View, asked: dict[str, Any]) -> View:

    if defaults := str(view.without(*(axis for axis, value in asked.items() if value is not None))):
        note(f"Using {defaults}.")
    return view
