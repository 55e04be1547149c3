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
@click.option("--all", "everything", is_flag=True, help="Remove the results file too.")
@results_option
def clean(name: str, everything: bool, results: Path) -> None:
    """Remove a study's checkpoints, or with --all its results too."""

    freed = claim.clean(results, name, everything)
    what = "the results and checkpoints" if everything else "the checkpoints"
    click.echo(f"Removed {what} of {name}: {decimal(freed)}." if freed else f"{name} has no checkpoints.")
