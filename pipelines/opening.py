"""Open a study for a command, and say first if its responses were defended."""

from pathlib import Path

from engine.store import catalog
from engine.store.reader import Results

from .printing import note


def open_study(results: Path, name: str) -> Results:
    study = catalog.open_study(results, name)
    if defence := study.record.facts.get("defence"):
        note(defence)
    return study
