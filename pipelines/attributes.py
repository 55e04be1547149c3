"""`attributes`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from engine.reading.attribute import focus
from engine.store.attributes import AttackView, attribute_table, check_selection
from engine.store.catalog import open_study

from .options import format_option, name_argument, results_option
from .printing import note, show

_KEY = ("attack", "known", "distribution", "candidates", "private")
_ADVANTAGE = ("advantage", "advantage_low", "advantage_high")
_SHOWN = {
    "ppv": (*_KEY, "k", "ppv", "ppv_sd", "base_rate", *_ADVANTAGE, "advantage_q_value", "runs"),
    "unlearning": (
        "method",
        "eta",
        *_KEY[:4],
        "k",
        "ppv",
        "ppv_sd",
        "base_rate",
        "change_low",
        "change_high",
    ),
    "accuracy": (*_KEY, "accuracy", "accuracy_sd", *_ADVANTAGE, "advantage_q_value"),
    "curves": None,
    "neurons": None,
    "exposure": None,
    "exposed": None,
    "models": None,
}
_ROWS_IN_A_TABLE = 200


@click.command()
@name_argument
@click.option(
    "--table",
    type=click.Choice(list(_SHOWN)),
    help="What to list.  [default: ppv, or unlearning with --method or --eta]",
)
@click.option("--attack", help="One attack or imputer.")
@click.option("--known", type=int, help="The size of the attacker's known set.")
@click.option("--distribution", type=click.Choice(["same", "skewed"]), help="Where the known set comes from.")
@click.option("--candidates", type=click.Choice(["inside", "outside"]), help="Of the training set.")
@click.option("--private/--no-private", default=None, help="Models trained with DP-SGD, or without.")
@click.option("--k", type=int, help="The number of top candidates.")
@click.option("--method", help="The unlearning method.")
@click.option("--eta", type=float, help="The share of the unlearning that was done.")
@format_option
@results_option
def attributes(name: str, table: str | None, form: str, results: Path, **axes: Any) -> None:
    """Show attribute attacks beside imputation."""

    asked = AttackView(**axes)
    table = table or ("ppv" if asked.method is None and asked.eta is None else "unlearning")
    with open_study(results, name) as study:
        check_selection(study, table, asked)
        rows = attribute_table(study, table, asked)
        if form == "table" and "candidates" in rows:
            usual = focus(study).without("attack", "known", "k").given()
            if defaults := {axis: value for axis, value in usual.items() if axes[axis] is None}:
                rows = attribute_table(study, table, replace(asked, **defaults))
                shown = ", ".join(f"{axis} = {str(value).lower()}" for axis, value in defaults.items())
                note(f"Showing {shown}. Options choose others; --format csv gives them all.")
    show(rows, form, _SHOWN[table], _ROWS_IN_A_TABLE)
    if "gap" in rows:
        for (known, distribution, gap), _ in rows.groupby(["known", "distribution", "gap"]):
            note(f"Gap with {known:,} known rows ({distribution}): {gap}.")
