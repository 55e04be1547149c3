"""`compare`."""

from pathlib import Path
from typing import Any

import click
import pandas as pd

from engine.reading.comparison import Question
from engine.reading.pooling import pool
from engine.reading.view import View
from engine.report.latex import to_latex
from engine.tasks.known import utilities
from engine.wording.comparison import pooled_findings

from .opening import announced, open_studies
from .options import names_argument, results_option, view_options
from .printing import note, say, show

_TABLES = {
    "Utility": (
        "strength", *(name for utility in utilities() for name in utility.columns), "validation_loss",
        "retained_loss", "forget_loss",
    ),
    "Forgotten samples (U-LiRA against retrain)": (
        "forget_advantage", "forget_tpr_1pct", "forget_tpr_0_1pct", "forget_epsilon_low",
    ),
    "How each differs from retrain": ("under_unlearned", "over_unlearned", "unseen_advantage"),
    "The forgotten texts' trace, before and after more training on retained ones": (
        "trace_left", "trace_relearned", "trace_returned",
    ),
    "Retained samples (LiRA)": (
        "retained_advantage", "retained_tpr_1pct", "retained_tpr_0_1pct", "retained_epsilon_low",
    ),
    "The audit": ("eta", "shift_share", "error", "max_error", "budget_at_error", "advantage_at_error"),
    "An owner who skips a quarter of the people": ("skipping_error",),
    "Before and after unlearning: the audit's queries": (
        "transcript_budget", "advantage_before", "advantage_after", "advantage_both",
    ),
    "Before and after unlearning: the sample itself": ("exposure_before", "exposure_after", "exposure_both"),
    "Time for one model, by the wall clock": ("seconds", "retrain_seconds"),
}  # fmt: skip


@click.command()
@names_argument
@click.option(
    "--share", type=float, help="In place of --eta: owners who achieved this share of the honest shift."
)
@click.option(
    "--max-error",
    type=float,
    help="Compare leaks at this audit error.  [default: one that most methods reach]",
)
@view_options
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "csv", "json", "latex"]),
    default="table",
    show_default=True,
    help="CSV and JSON carry every column at full precision; LaTeX has the main ones.",
)
@results_option
def compare(
    names: tuple[str, ...],
    share: float | None,
    max_error: float | None,
    form: str,
    results: Path,
    **axes: Any,
) -> None:
    """Compare methods: utility, forgetting, audit and leaks.

    With several names, such as `run --seeds` makes, give the mean over them and intervals from their spread.
    """
    with open_studies(results, names) as studies:
        pooled = pool(studies, Question(View(**axes), share, max_error))
        announced(pooled.question.view, axes)
        rows, findings = pooled.rows, pooled_findings(studies, pooled)
    if form != "table":
        click.echo(to_latex(rows), nl=False) if form == "latex" else show(rows, form)
        note("\n".join(findings))
        return
    for title, columns in _TABLES.items():
        if len(shown := _with_intervals(rows, columns)):
            click.echo(f"\n{title}")
            show(shown, form)
    say(findings, "Findings (95% intervals)")


def _with_intervals(rows: pd.DataFrame, columns: tuple[str, ...]) -> pd.DataFrame:
    """Each estimate with its interval in one cell, and no row or column that is empty."""
    columns = tuple(name for name in columns if name in rows)
    known = rows.dropna(subset=list(columns), how="all")
    shown = known[["method", *columns]].dropna(axis=1, how="all")
    for name in (name for name in shown if f"{name}_high" in rows):
        ends = known[[name, f"{name}_low", f"{name}_high"]].dropna()
        texts = ["{:z.3f} ({:z.3f} to {:z.3f})".format(*each) for each in ends.to_numpy()]
        shown[name] = shown.index.map(dict(zip(ends.index, texts, strict=True)))
    return shown
