"""`pareto`, `samples` and `alignment`."""

from pathlib import Path
from typing import Any

import click

from engine.errors import UserError
from engine.levels import LEVEL
from engine.reading import alignment as gamma
from engine.reading import samples as ranking
from engine.reading import tradeoff
from engine.reading.selection import labels
from engine.reading.view import View, completed
from engine.wording.headlines import about_predicted, against_decoys, on_other_models

from .opening import announced, open_study
from .options import format_option, name_argument, results_option, view_options
from .printing import note, show

_PARETO = (
    "method", "eta", "protocol", "budget", "sigma", "error", "advantage", "advantage_low", "advantage_high",
    "advantage_in_sample", "noise_floor", "bound", "bound_floor", "trial_bound", "auditor",
)  # fmt: skip
_SAMPLES = (
    "sample", "label", "percentile", "advantage", "advantage_low", "advantage_high", "q_value", "exposure",
    "bound", "gamma", "gamma_floor", "lambda_conv", "lambda_loc", "auditor",
)  # fmt: skip
_ROWS_IN_A_TABLE = 200


@click.command()
@name_argument
@click.option("--secret", metavar="ID", help="One secret's own curve, in place of the mean over secrets.")
@view_options
@format_option
@results_option
def pareto(name: str, secret: str | None, form: str, results: Path, **axes: Any) -> None:
    """Show audit error against leakage, for each budget."""

    with open_study(results, name) as study:
        show(tradeoff.pareto(study, View(**axes), secret), form, _PARETO)


@click.command()
@name_argument
@click.option("--by", default="advantage", show_default=True, metavar="METRIC", help="The column to rank by.")
@click.option(
    "--percentile", metavar="P|LOW:HIGH", help="Keep values at or above P, or in a range; 0 to 100."
)
@click.option(
    "--significant", is_flag=True, help=f"Keep those whose q-value for the metric is under {LEVEL}."
)
@view_options
@format_option
@results_option
def samples(
    name: str, by: str, percentile: str | None, significant: bool, form: str, results: Path, **axes: Any
) -> None:
    """List the secrets, most leaked first."""

    band = ranking.Band() if percentile is None else ranking.Band.parse(percentile)
    with open_study(results, name) as study:
        view = announced(completed(study, View(**axes)), axes)
        rows = ranking.samples(study, view, by, band)
        if significant:
            if (tested := ranking.q_column(study, by)) is None:
                raise UserError(
                    f"This study has no q-value for {by}. Leave out --significant, or change --by."
                )
            rows = rows[rows[tested] < LEVEL]
        shown = [name for name in _SAMPLES if name != "label" or labels(study, view)]
        floor = {"advantage_in_sample": "noise_floor"}.get(by, by)
        show(
            rows,
            form,
            list(dict.fromkeys([*shown, by, floor, ranking.q_column(study, by) or by])),
            _ROWS_IN_A_TABLE,
        )
        remarks = against_decoys(study, view, by, band), on_other_models(study, view, by, band)
        for remark in (
            *remarks,
            about_predicted(study, view) if by == "predicted" else None,
            *_reasons_for_gaps(study.record.warnings, rows[by].isna().any() or rows.empty),
        ):
            if remark is not None:
                note(remark)


@click.command()
@name_argument
@click.option(
    "--over",
    type=click.Choice(["target", "queries", "forget", "eta"]),
    default="target",
    show_default=True,
    help="What varies: the target z*, the query set Q, the forget set D_u, or η.",
)
@view_options
@format_option
@results_option
def alignment(name: str, over: str, form: str, results: Path, **axes: Any) -> None:
    """Show the alignment γ_Q beside its noise floor."""

    with open_study(results, name) as study:
        view = announced(gamma.alignment_view(study, over, View(**axes)), axes)
        rows = gamma.alignment(study, over, view)
        constant = set(view.given())
        show(rows, form, [name for name in rows if name not in constant], _ROWS_IN_A_TABLE)
        for reason in _reasons_for_gaps(study.record.warnings, rows["gamma"].isna().any()):
            note(reason)


def _reasons_for_gaps(warnings: tuple[str, ...], gaps: bool) -> list[str]:
    return [f"Warning: {warning}" for warning in warnings] if gaps else []
