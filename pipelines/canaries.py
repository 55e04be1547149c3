"""`canary new` and `canary verdict`."""

from pathlib import Path
from typing import Any

import click

from engine.tasks.known import scales

from .options import certificate_options, results_option

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.group()
def canary() -> None:
    """Audit a deletion with canaries, assuming nothing of the model."""


@canary.command()
@click.argument("file")
@click.option("--label", metavar="COL", help="The column that the model predicts.")
@click.option("--task", metavar="NAME", help="regression, if that is a quantity.  [default: classification]")
@click.option("--text", metavar="COL", help="Instead, the column that a language model learns.")
@click.option("--prompt", metavar="COL", help="Or the column that it reads before --answer.")
@click.option("--answer", metavar="COL", help="The column that it learns to write after --prompt.")
@click.option("--author-rows", type=int, metavar="N", help="Each run of N texts is one person's, as in TOFU.")
@click.option("--id", metavar="COL", help="The column that identifies the rows.")
@click.option("--sheet", metavar="NAME", help="The sheet of a workbook.  [default: the one with the label]")
@click.option("--pairs", type=int, metavar="N", help="The owner gets one record of each pair.")
@click.option("--marked", is_flag=True, help="Change a few cells of FILE's rows, and label them at random.")
@click.option(
    "--controls", metavar="OTHERS", help="Rows that the owner never had; FILE then holds deleted ones."
)
@click.option("--seed", type=int, help="For trials only.  [default: coins that nobody can guess]")
@click.option("--level", default=0.05, show_default=True, help="How often an honest owner may be accused.")
@click.option(
    "--tolerance",
    default=0.25,
    show_default=True,
    help="`forgotten` needs less than this share of the trace.",
)
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), metavar="DIR")
def new(file: str, out: Path, **options: Any) -> None:
    """Make pairs of records from FILE, and print the hash that fixes them."""
    from engine.verdict.canaries.candidates import CanaryOptions
    from engine.verdict.canaries.create import new_canaries
    from engine.wording.canaries import announce

    from .printing import note

    made = new_canaries(file, out, CanaryOptions(**options))
    note("\n".join(announce(made, out)))
    click.echo(made.coins.hash)


@canary.command()
@click.argument("folder", metavar="DIR", type=click.Path(exists=True, path_type=Path))
@click.option("--after", required=True, type=_FILE, help="The model's responses after the deletion.")
@click.option("--before", type=_FILE, help="Its responses before. `forgotten` needs them.")
@click.option(
    "--scale",
    type=click.Choice([*scales(), "label"]),
    help="What a response is.  [default: whichever is evident]",
)
@click.option("--hash", "committed", metavar="HEX", help="The hash that `canary new` printed.")
@certificate_options
@results_option
def verdict(
    folder: Path,
    after: Path,
    before: Path | None,
    scale: str | None,
    committed: str | None,
    report: Path | None,
    details: bool,
    about: str | None,
    gate: bool,
    results: Path,
) -> None:
    """Say whether the model still remembers the deleted records."""
    import json

    from engine.report.verdict import canary_document
    from engine.verdict.canaries.judge import canary_verdict
    from engine.verdict.certificate import Digester, exit_code
    from engine.wording.canaries import assumptions, explain, next_steps

    from .printing import note

    found = canary_verdict(folder, after, before, scale, committed)
    if report:
        canary_document(found, after, before, Digester(results), about).write(report, details)
    click.echo(json.dumps(found.as_dict(), ensure_ascii=False, indent=1))
    warnings = [f"Warning: {warning}" for warning in found.warnings]
    note(
        "\n".join(
            [*explain(found), *next_steps(found), *warnings, *assumptions(found), *dict.fromkeys(found.notes)]
        )
    )
    if gate:
        raise click.exceptions.Exit(exit_code(found.verdict))
