"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from engine.locations import RESULTS_VARIABLE, results_folder

Command = TypeVar("Command", bound=Callable[..., Any])

results_option = click.option(
    "--results",
    type=click.Path(file_okay=False, path_type=Path),
    callback=lambda _context, _option, given: results_folder(given),
    metavar="DIR",
    help=f"The folder of studies.  [default: ${RESULTS_VARIABLE}, else ./results]",
)
format_option = click.option(
    "--format",
    "form",
    type=click.Choice(["table", "csv", "json"]),
    default="table",
    show_default=True,
    help="CSV and JSON carry every column at full precision.",
)
set_option = click.option(
    "--set", "overrides", multiple=True, metavar="KEY=VALUE", help="Override a key of the study; repeatable."
)
replace_option = click.option("--replace", is_flag=True, help="Replace a different study of the same name.")


def view_options(command: Command) -> Command:
    """--method, --eta, --protocol, --budget and --sigma."""
    for option in (
        click.option("--sigma", type=float, help="The observation noise σ, in a convex study."),
        click.option("--budget", type=int, help="The number of queries, T."),
        click.option("--protocol", help="Where the queries come from."),
        click.option("--eta", type=float, help="The share of the unlearning that the dishonest owner did."),
        click.option("--method", help="The unlearning method."),
    ):
        command = option(command)
    return command
