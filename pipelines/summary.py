"""What a finished study found, for the end of a command."""

import shlex
from pathlib import Path

import click

from engine.console import printable
from engine.store.reader import Results
from engine.wording.answers import WHAT_TO_DO
from engine.wording.findings import answers, what_to_do

from .printing import say


def print_summary(path: Path) -> None:
    with Results(path) as study:
        click.echo(f"\nFindings of {study.name}")
        say(study.record.facts.failed_checks, "This study failed its health check")
        for answer in answers(study):
            say([answer.lead, *answer.details], answer.question)
        click.echo(f"\n{WHAT_TO_DO}")
        for number, step in enumerate(what_to_do(study), 1):
            lines = [f"  {number}. {step.action} {step.text}", *(f"       {each}" for each in step.commands)]
            click.echo("\n".join(map(printable, lines)))
        say(study.record.warnings, "Warnings")
        command = "samples" if study.kind.audits else "attributes"
    also = f"`unlearn-audit {command} {shlex.quote(path.stem)}`"
    click.echo(f"\nSaved as {path}. Explore it with {also} or `unlearn-audit app`.")
