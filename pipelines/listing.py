"""`list`."""

from pathlib import Path

import click

from engine.reading.listing import studies

from .options import format_option, results_option
from .printing import note, show


@click.command("list")
@format_option
@results_option
def list_(form: str, results: Path) -> None:
    """List the studies, finished or not, and the bundled examples."""

    rows = studies(results)
    show(rows, form, [name for name in rows if name != "problem"])
    for problem in rows["problem"].dropna():
        note(problem)
    if (rows["status"] == "example").all():
        note(f"There are no studies of your own in {results} yet. Start one with `unlearn-audit run quick`.")
