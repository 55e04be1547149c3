"""`ask`, and the options with which any command names a deployed model."""

import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from engine.verdict.ask.ask import Asking

TOKEN_VARIABLE = "UNLEARN_AUDIT_TOKEN"
TAKES_HEADERS = {"allow_extra_args": True}
"""The `context_settings` of a command with `model_options`. Click would quote a stray token."""
_OPTIONS = (
    click.option("--url", help="The model's address. No other is contacted."),
    click.option("--function", metavar="FILE.py:NAME", help="Or your code: rows in, predictions out."),
    click.option("--classes", metavar="A,B,…", help="The order of the model's outputs.  [default: sorted]"),
    click.option(
        "--api",
        metavar="FORMAT",
        help="mlflow, v2, instances, kserve, tensorflow, lists, completions or chat.  [default: by --url]",
    ),
    click.option(
        "--header",
        "headers",
        multiple=True,
        metavar="'NAME: VALUE'",
        help=f"Never stored or printed; repeatable. ${TOKEN_VARIABLE} is sent as a bearer token.",
    ),
    click.option("--batch", type=int, default=64, show_default=True, help="Rows in a request."),
    click.option("--timeout", type=float, default=30, show_default=True, help="Seconds for a request."),
    click.option("--retries", type=int, default=4, show_default=True, help="More tries for a request."),
)
_LANGUAGE_OPTIONS = (
    click.option("--model", metavar="NAME", help="A language model's name on its server."),
    click.option("--checkpoint", metavar="FOLDER_OR_NAME", help="Or its weights: whole, or a LoRA adapter."),
    click.option(
        "--tokenizer", metavar="FOLDER_OR_NAME", help="For canaries at /v1/completions, or bare weights."
    ),
    click.option(
        "--template",
        type=click.Choice(["auto", "chat", "plain"]),
        help="Whether canaries' prompts go into the chat template.  [default: if there is one]",
    ),
)
_PLACES = ("url", "function", "checkpoint")
_WAYS = ("classes", "api", "headers", "batch", "timeout", "retries", "model", "tokenizer", "template")


def model_options(command: Callable[..., None], language: bool = True) -> Callable[..., None]:
    """The command gets them as one argument, `asking`. It is None if no model is named.

    `check` has none for a language model, and needs --model for another purpose.
    """

    @wraps(command)
    def gathered(**given: Any) -> None:
        asking = _asking(**{name: given.pop(name) for name in _PLACES + _WAYS if name in given})
        command(asking=asking, **given)

    decorated: Callable[..., None] = gathered
    for option in reversed(_LANGUAGE_OPTIONS * language + _OPTIONS):
        decorated = option(decorated)
    return decorated


def _asking(classes: str | None, headers: tuple[str, ...], **options: Any) -> "Asking | None":
    if click.get_current_context().args:
        raise click.UsageError("There are extra arguments. Put each --header 'Name: value' in quotes.")
    if all(options.get(name) is None for name in _PLACES):
        return None
    from engine.verdict.ask.choice import asking_of

    sent = {
        name.strip().title(): value.strip() for name, _, value in (each.partition(":") for each in headers)
    }
    if token := os.environ.get(TOKEN_VARIABLE, "").strip():
        sent.setdefault("Authorization", f"Bearer {token}")
    order = [name.strip() for name in classes.split(",")] if classes else []
    return asking_of(classes=order, headers=sent, **options)


@click.command(context_settings=TAKES_HEADERS)
@click.argument("source", metavar="PLAN_OR_DIR", type=click.Path(exists=True, path_type=Path))
@click.option("--out", required=True, type=click.Path(dir_okay=False, path_type=Path), metavar="FILE.csv")
@model_options
def ask(source: Path, out: Path, asking: "Asking | None") -> None:
    """Ask a deployed model a plan's or canaries' queries."""
    from engine.verdict.ask.ask import ask as write_responses
    from engine.verdict.ask.choice import WHERE

    from .printing import ConsoleProgress, note

    if asking is None:
        raise click.UsageError(WHERE)
    try:
        with ConsoleProgress() as progress:
            written = write_responses(source, out, asking, progress)
    except KeyboardInterrupt:
        note("\nInterrupted. The replies so far are kept, and the same command resumes from them.")
        raise
    note(f"Wrote {len(written):,} responses to {out}.")
