"""`clean`."""

from pathlib import Path

import click
from rich.filesize import decimal

from engine.workfolder import cleaning

from .options import name_argument, results_option


@click.command()
@name_argument
@results_option
def clean(name: str, results: Path) -> None:
    """Remove a study's checkpoints. Its results file stays."""

    freed = cleaning.clean(results, name)
    click.echo(
        f"Removed the checkpoints of {name}: {decimal(freed)}." if freed else f"{name} has no checkpoints."
    )
