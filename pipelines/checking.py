"""`check` and `checks`."""

import json
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

import click

from engine.errors import UserError
from engine.levels import LEVEL
from engine.report.templates import check_name
from engine.report.verdict import keep_check
from engine.verdict.ask.ask import Asking
from engine.verdict.certificate import exit_code
from engine.verdict.check.check import REFERENCES, TOLERANCE, Check, run_check
from engine.verdict.check.history import require_writable
from engine.verdict.check.pooling import COLUMNS, list_checks
from engine.verdict.check.tables import check_settings
from engine.wording.check import NO_CHECKS, explain, pooled

from .asking import TAKES_HEADERS, model_options
from .options import drop_option, format_option, results_option
from .printing import ConsoleProgress, note, show


@contextmanager
def _failing_with_no_verdict() -> Iterator[None]:
    """Python and click would exit with 1, which here means `remembered`."""
    try:
        yield
    except (UserError, click.ClickException, click.exceptions.Exit):
        raise
    except Exception as error:
        raise UserError(f"The check failed, and gives no verdict.\n\n{traceback.format_exc()}") from error


@click.command(context_settings=TAKES_HEADERS)
@click.argument("table")
@click.option("--erased", required=True, metavar="FILE", help="The erased people's rows, or their ids.")
@click.option("--before", metavar="OLD_TABLE", help="Has their rows, if --erased has only ids.")
@click.option("--label", required=True, metavar="COLUMN", help="The column that the model predicts.")
@click.option("--id", required=True, metavar="COLUMN", help="The column that names each row's person.")
@click.option("--validation", required=True, metavar="FILE", help="People who were never trained on.")
@click.option(
    "--model", "recipe", required=True, metavar="FILE.py:NAME", help="Returns your model, new and unfitted."
)
@partial(model_options, language=False)
@click.option("--task", metavar="NAME", help="regression, for a quantity.  [default: classification]")
@click.option("--label-above", type=float, help="The model predicts whether the label is above this.")
@drop_option
@click.option("--missing", multiple=True, metavar="TEXT", help="A cell that means no value; repeatable.")
@click.option("--sheet", metavar="NAME", help="The sheet of a workbook.")
@click.option("--set", "overrides", multiple=True, metavar="data.KEY=VALUE", help="Another key of [data].")
@click.option("--seed", type=int, help="The deployed model's, for a replay.  [default: the function's own]")
@click.option("--references", default=REFERENCES, show_default=True, help="Fits, if a replay cannot decide.")
@click.option("--level", default=LEVEL, show_default=True, help="The error rate to accept.")
@click.option("--tolerance", default=TOLERANCE, show_default=True, help="The share of a trace to rule out.")
@click.option("--name", help="Files the check with this model's earlier ones.  [default: TABLE's]")
@click.option("--about", metavar="TEXT", help="Names the model's version in the certificate.")
@click.option("--readmit", metavar="FILE", help="The ids of erased people who may be in TABLE again.")
@click.option(
    "--report",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE.html",
    help="Also write the certificate here.",
)
@results_option
@_failing_with_no_verdict()
def check(
    asking: Asking | None,
    recipe: str,
    drop: list[str],
    overrides: tuple[str, ...],
    report: Path | None,
    results: Path,
    **given: Any,
) -> None:
    """Show that a retrained model is rid of the erased people.

    TABLE is what the deployed model should have been trained on. Any table may be a file, or a
    file.py:function that returns a DataFrame.

    Exits with 0 for forgotten, 1 for remembered, 3 for inconclusive and 2 for a mistake in the input.
    """
    if asking is None:
        raise click.UsageError("Say where the deployed model is, with either --url or --function.")
    if report:
        check_name(report)
        require_writable(report.parent)
    columns = {key: given.pop(key) for key in ("label", "id", "task", "label_above", "missing", "sheet")}
    asked = Check(
        data=check_settings(columns | {"drop": drop}, overrides), model=recipe, asking=asking, **given
    )
    try:
        # The user's code may print, and standard output is for the one object.
        with ConsoleProgress() as progress, redirect_stdout(sys.stderr):
            found, certificate, history = run_check(asked, results, progress)
    except KeyboardInterrupt:
        note("\nInterrupted. No certificate was written.")
        raise
    page = keep_check(history, certificate, report)
    click.echo(json.dumps(found.as_dict(), indent=1))
    for sentence in (*explain(found, certificate, asked), f"The certificate is {page}."):
        note(sentence)
    raise click.exceptions.Exit(exit_code(found.verdict))


@click.command()
@click.option("--name", help="Only this model's.")
@format_option
@results_option
def checks(name: str | None, form: str, results: Path) -> None:
    """List the checks' certificates, and pool their requests."""
    rows = list_checks(results, name)
    if len(rows) or form != "table":
        show(rows, form, COLUMNS[: COLUMNS.index("pooled_requests")])
    for sentence in [f"{each}: {pooled(own)}" for each, own in rows.groupby("name")] or [NO_CHECKS]:
        note(sentence)
