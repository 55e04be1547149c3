"""`defend`, `defences` and `exposed`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from engine.kinds.surrogates.defending import defend_study
from engine.locations import EXAMPLE_PREFIX
from engine.reading import defences as reading
from engine.reading.exposed_next import exposed_next
from engine.reading.view import View
from engine.store import catalog
from engine.tasks.known import utilities
from engine.wording import defences as sentences

from .opening import announced, open_study
from .options import format_option, name_argument, replace_option, results_option, set_option, view_options
from .printing import ConsoleProgress, note, show
from .summary import print_summary

_DEFENCES = (
    "label", "reached", "budget", "error", "advantage", "advantage_low", "advantage_high", "advantage_p99",
    "decoy_p99", "significant", "exposure", *(utility.key for utility in utilities()), "answers_kept",
    "bound",
)  # fmt: skip
_NEXT_IN_A_TABLE = 20


@click.command()
@click.argument("source", metavar="NAME")
@set_option
@click.option("--name", help="The new study's name.  [default: NAME-defended]")
@replace_option
@results_option
def defend(source: str, overrides: tuple[str, ...], name: str | None, replace: bool, results: Path) -> None:
    """Audit a finished study again, behind a defence."""

    with catalog.open_study(results, source) as study, ConsoleProgress() as progress:
        name = f"{study.name.removeprefix(EXAMPLE_PREFIX)}-defended" if name is None else name
        path = defend_study(study, results, name, overrides, replace, progress)
    print_summary(path)


@click.command()
@name_argument
@click.option(
    "--max-error", type=float, help="The audit error to compare at.  [default: one that noise reaches]"
)
@click.option("--curves", "whole", is_flag=True, help="Give every budget of every defence instead.")
@click.option(
    "--against", multiple=True, metavar="NAME", help="Add another study, such as a DP one; repeatable."
)
@click.option("--method", help="The unlearning method.")
@click.option("--eta", type=float, help="The share of the unlearning that the dishonest owner did.")
@format_option
@results_option
def defences(
    name: str,
    max_error: float | None,
    whole: bool,
    against: tuple[str, ...],
    form: str,
    results: Path,
    **axes: Any,
) -> None:
    """Compare what each defence leaks at equal audit error."""

    with ExitStack() as stack:
        study, *others = (stack.enter_context(catalog.open_study(results, each)) for each in (name, *against))
        for failure in study.record.facts.failed_checks:
            note(failure)
        rows = reading.curves(
            study, announced(reading.defence_view(study, View(**axes)), axes), tuple(others)
        )
    error = reading.usual_error(rows) if max_error is None else max_error
    table = reading.at_error(rows, error)
    show(rows if whole else table, form, _DEFENCES)
    for sentence in (
        sentences.defence_headline(rows, table, error),
        *sentences.caveats(rows),
        *sentences.about_noise(rows),
        *sentences.guarantees(table),
    ):
        note(sentence)


@click.command()
@click.argument("before")
@click.argument("after")
@view_options
@format_option
@results_option
def exposed(before: str, after: str, form: str, results: Path, **axes: Any) -> None:
    """Show who is exposed once the most exposed are left out.

    AFTER is the study BEFORE, run again with data.exclude.
    """

    with open_study(results, before) as earlier, open_study(results, after) as later:
        found = exposed_next(earlier, later, View(**axes))
    announced(found.view, axes)
    show(found.rows, form, most=_NEXT_IN_A_TABLE)
    for sentence in sentences.after_leaving_out(found):
        note(sentence)
