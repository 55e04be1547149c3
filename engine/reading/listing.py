"""Every study in a results folder, finished or not."""

from pathlib import Path

import pandas as pd

from ..store.catalog import describe, results_files
from ..workfolder.status import work_statuses

COLUMNS = ("name", "kind", "status", "done", "data", "models", "secrets", "created", "warnings", "problem")


def studies(results: Path) -> pd.DataFrame:
    """`status` is finished, example, unreadable, or a running or stopped stage; `done` is its share."""
    rows: dict[str, dict[str, object]] = {}
    for name, path in results_files(results).items():
        entry = describe(path)
        if entry.record is None:
            rows[name] = {"status": "unreadable", "problem": entry.problem}
            continue
        rows[name] = {
            "kind": entry.record.kind,
            "status": "example" if entry.bundled else "finished",
            "done": 1.0,
            "data": entry.record.source,
            "models": entry.record.facts.models or None,
            "secrets": entry.record.facts.secrets or None,
            "created": entry.record.created,
            "warnings": len(entry.record.warnings),
        }
    unfinished = {
        work.name: rows.pop(work.name, {})
        | {
            "kind": work.kind,
            "status": f"{'running' if work.live else 'stopped'}: {work.stage}",
            "done": work.share,
        }
        for work in work_statuses(results)
        if work.live or not work.published
    }
    frame = pd.DataFrame([{"name": name} | row for name, row in (unfinished | rows).items()], columns=COLUMNS)
    return frame.astype({"models": "Int64", "secrets": "Int64", "warnings": "Int64", "done": float})
