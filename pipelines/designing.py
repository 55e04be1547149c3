"""`design`."""

from pathlib import Path
from typing import Any

import click

from engine.design import kinds
from engine.design.design import Goal

from .opening import open_study
from .options import format_option, name_argument, results_option
from .printing import note, show

_COLUMNS = (
    "protocol", "budget", "sigma", "error", "as_accurate", "advantage", "advantage_low", "advantage_high",
    "advantage_p99", "decoy_p99", "significant",
)  # fmt: skip


@click.command()
@name_argument
@click.option("--max-error", required=True, type=float, help="The audit error α + α′ to reach.")
@click.option(
    "--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The queries, as CSV."
)
@click.option("--budget", type=int, default=30, show_default=True, help="The most queries to use.")
@click.option("--method", help="The unlearning method.")
@click.option("--eta", type=float, help="The share of the unlearning that the dishonest owner did.")
@click.option(
    "--own-data",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="In a convex study, the auditor's own points: x1,x2,label.",
)
@format_option
@results_option
def design(name: str, out: Path, form: str, results: Path, **request: Any) -> None:
    """Choose accurate queries that leak little."""

    with open_study(results, name) as study:
        made = kinds.design(study, Goal(**request))
    made.write(out)
    show(made.comparison, form, _COLUMNS)
    for sentence in made.findings():
        note(sentence)
    note(f"Wrote {out}, for audit.queries.")
