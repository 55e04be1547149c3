"""`report` and `figures`."""

from pathlib import Path
from typing import Any

import click

from engine.reading.view import View
from engine.report.document import write_report
from engine.report.figures import write_figures

from .opening import open_studies, open_study
from .options import name_argument, names_argument, results_option, view_options
from .printing import note


@click.command()
@name_argument
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), metavar="FILE.html", help="[default: NAME.html]"
)
@click.option(
    "--content/--no-content",
    default=False,
    help="Name the most exposed samples, with their labels, rows and images.  [default: name nobody]",
)
@click.option(
    "--top", type=click.IntRange(min=0), default=20, show_default=True, help="Samples that --content lists."
)
@view_options
@results_option
def report(name: str, out: Path | None, content: bool, top: int, results: Path, **axes: Any) -> None:
    """Write one HTML page about a study, to read offline or print."""

    with open_study(results, name) as study:
        out = out or Path(f"{study.name}.html")
        if problem := write_report(study, out, View(**axes), content, top):
            note(f"The report has no charts. {problem}")
    note(f"Wrote {out}. " + ("Share it as you would the data." if content else "It names nobody."))


@click.command()
@names_argument
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="figures",
    show_default=True,
    metavar="DIR",
)
@click.option("--format", "form", type=click.Choice(["pdf", "svg", "png"]), default="pdf", show_default=True)
@click.option("--secret", metavar="ID", help="A fixed target z*, as in the paper.  [default: the mean]")
@click.option("--content", is_flag=True, help="Of your own data, give ids in the CSVs and draw the samples.")
@view_options
@results_option
def figures(
    names: tuple[str, ...],
    out: Path,
    form: str,
    secret: str | None,
    content: bool,
    results: Path,
    **axes: Any,
) -> None:
    """Draw the paper's figures from a study, each with a CSV of its data.

    With several names, draw their pooled comparison of methods.
    """
    with open_studies(results, names) as studies:
        for written in write_figures(studies, out, form, View(**axes), secret, content):
            note(written) if isinstance(written, str) else click.echo(written)
