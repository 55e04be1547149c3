"""`import`."""

from pathlib import Path

import click

from .options import replace_option, results_option, set_option


@click.command("import")
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@click.option("--name", help="The study's name.  [default: the file's]")
@set_option
@replace_option
@results_option
def import_(path: Path, name: str | None, overrides: tuple[str, ...], replace: bool, results: Path) -> None:
    """Audit responses that were made elsewhere."""
    from engine.runner.imports import import_study

    from .printing import ConsoleProgress
    from .summary import print_summary

    with ConsoleProgress() as progress:
        published = import_study(path, results, name or path.stem, overrides, replace, progress)
    print_summary(published)
