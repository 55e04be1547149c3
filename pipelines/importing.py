"""`import`."""

from pathlib import Path
from typing import Any

import click

from engine.exchange.formats import ImportOptions, read_import
from engine.kinds.surrogates.imports import import_study

from .options import replace_option, results_option, set_option
from .printing import ConsoleProgress
from .summary import print_summary

_TABLE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command("import")
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@click.option("--name", help="The study's name.  [default: the file's]")
@click.option(
    "--responses",
    metavar="KIND",
    help="What the responses are: margins, logits, probabilities (of the true class), class1-probabilities "
    "or losses; for a regressor, predictions or residuals.  "
    "[default: margins, unless their shape or column says otherwise]",
)
@click.option(
    "--task", metavar="NAME", help="classification, regression or text.  [default: as the file says]"
)
@click.option("--membership", type=_TABLE, help="For a long table: a table of model, sample, member.")
@click.option("--samples", type=_TABLE, help="For a long table: a table of sample, role, label.")
@click.option("--method", help="For a long table with a method column: the method to import.")
@set_option
@replace_option
@results_option
def import_(
    path: Path, name: str | None, overrides: tuple[str, ...], replace: bool, results: Path, **options: Any
) -> None:
    """Audit responses that were made elsewhere.

    PATH is an .npz import file, a long table of model, eta, sample and response, or
    the log folder of Privacy Meter or of TensorFlow Privacy's LiRA.
    """

    source = path.absolute().name
    name = name or Path(source.removesuffix(".gz")).stem
    with ConsoleProgress() as progress:
        imported = read_import(path, ImportOptions(**options))
        published = import_study(imported, source, results, name, overrides, replace, progress)
    print_summary(published)
