"""`ask`."""

import os
from pathlib import Path
from typing import Any

import click

TOKEN_VARIABLE = "UNLEARN_AUDIT_TOKEN"
_INTERRUPTED = 130


@click.command(context_settings={"allow_extra_args": True})
@click.argument("source", metavar="PLAN_OR_DIR", type=click.Path(exists=True, path_type=Path))
@click.option("--url", help="The model's address. No other is contacted.")
@click.option("--function", metavar="FILE.py:NAME", help="Or your code: rows in, class probabilities out.")
@click.option("--out", required=True, type=click.Path(dir_okay=False, path_type=Path), metavar="FILE.csv")
@click.option("--classes", metavar="A,B,…", help="The order of the model's outputs.  [default: sorted]")
@click.option(
    "--api", metavar="FORMAT", help="mlflow, instances, lists or completions.  [default: by the address]"
)
@click.option("--model", metavar="NAME", help="Its name, for a completions server.")
@click.option(
    "--header",
    "headers",
    multiple=True,
    metavar="'NAME: VALUE'",
    help=f"Never stored or printed; repeatable. ${TOKEN_VARIABLE} is sent as a bearer token.",
)
@click.option("--batch", type=int, default=64, show_default=True, help="Rows in a request.")
@click.option("--timeout", type=float, default=30, show_default=True, help="Seconds for a request.")
@click.option("--retries", type=int, default=4, show_default=True, help="More tries for a request.")
def ask(
    source: Path,
    url: str | None,
    function: str | None,
    out: Path,
    classes: str | None,
    headers: tuple[str, ...],
    batch: int,
    **options: Any,
) -> None:
    """Ask a deployed model a plan's or canaries' queries."""
    from engine.verdict.ask import ask as asking
    from engine.verdict.ask.endpoint import Endpoint
    from engine.verdict.ask.function import Function

    from .printing import ConsoleProgress, note

    if click.get_current_context().args:  # Click would quote them, and they may be a token.
        raise click.UsageError("There are extra arguments. Put each --header 'Name: value' in quotes.")
    if (url is None) == (function is None):
        raise click.UsageError("Say where the model is, with either --url or --function.")
    sent = {
        name.strip().title(): value.strip() for name, _, value in (each.partition(":") for each in headers)
    }
    if token := os.environ.get(TOKEN_VARIABLE, "").strip():
        sent.setdefault("Authorization", f"Bearer {token}")
    model = Function(function) if function is not None else Endpoint(str(url), headers=sent, **options)
    order = tuple(name.strip() for name in classes.split(",")) if classes else ()
    try:
        with ConsoleProgress() as progress:
            written = asking.ask(source, out, model, classes=order, batch=batch, progress=progress)
    except KeyboardInterrupt:
        note("\nInterrupted. The replies so far are kept, and the same command resumes from them.")
        raise click.exceptions.Exit(_INTERRUPTED) from None
    note(f"Wrote {len(written):,} responses to {out}.")
