"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from engine.locations import EXAMPLES, RESULTS_VARIABLE, results_folder

Command = TypeVar("Command", bound=Callable[..., Any])


def _complete_name(context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    folders = results_folder(context.params.get("results")), EXAMPLES
    return [
        path.stem
        for folder in folders
        for path in sorted(folder.glob("*.duckdb"))
        if path.stem.startswith(typed)
    ]


name_argument = click.argument("name", shell_complete=_complete_name)
names_argument = click.argument(
    "names", metavar="NAME...", nargs=-1, required=True, shell_complete=_complete_name
)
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
drop_option = click.option(
    "--drop",
    multiple=True,
    metavar="COLUMNS",
    callback=lambda _context, _option, given: [
        name for each in given for name in each.split(",") if name.strip()
    ],
    help="Columns to hide from the model, as A,B,C.",
)
replace_option = click.option("--replace", is_flag=True, help="Replace a different study of the same name.")


def certificate_options(command: Command) -> Command:
    """--report, --details, --about and --exit-code."""
    for option in (
        click.option(
            "--exit-code",
            "gate",
            is_flag=True,
            help="Exit with 0 if cleared, 1 if not, and 3 if inconclusive.",
        ),
        click.option("--about", metavar="TEXT", help="Names the model's version in the certificate."),
        click.option("--details", is_flag=True, help="Add the evidence to the certificate. That leaks more."),
        click.option(
            "--report",
            type=click.Path(dir_okay=False, path_type=Path),
            metavar="FILE.html",
            help="Write the certificate: one page, with nothing about any one person.",
        ),
    ):
        command = option(command)
    return command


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
