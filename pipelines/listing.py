"""`list` and `clean`."""

from pathlib import Path

import click
from rich.filesize import decimal

from engine.reading.listing import studies
from engine.workfolder import claim

from .options import format_option, name_argument, results_option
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


@click.command()
@name_argument
@results_option
def clean(name: str, results: Path) -> None:
    """Remove a study's checkpoints. Its results file stays."""

    freed = claim.clean(results, name)
    click.echo(
        f"Removed the checkpoints of {name}: {decimal(freed)}." if freed else f"{name} has no checkpoints."
    )
