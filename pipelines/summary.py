"""What a finished study found, in about ten lines, for the end of a command."""

import shlex
from pathlib import Path

import click

from engine.console import printable
from engine.locations import results_folder
from engine.store.reader import Results
from engine.wording.answers import WHAT_TO_DO
from engine.wording.findings import answers, what_to_do

from .printing import say


def print_summary(path: Path) -> None:
    with Results(path) as study:
        say(study.record.warnings, "Warnings")
        say(study.record.facts.failed_checks, "This study failed its health check")
        lines = ["", f"Findings of {study.name}"]
        for answer in answers(study)[:2]:
            lines += [f"  {answer.question} {answer.lead}", *(f"    {each}" for each in answer.caveats)]
        lines.append(WHAT_TO_DO)
        for number, step in enumerate(what_to_do(study, leak=False), 1):
            lines += [f"  {number}. {step.action}", *[f"       {step.command}"] * bool(step.command)]
    lines.append(
        f"Saved as {path}. `unlearn-audit report {shlex.quote(path.stem)}` has the reasons and the evidence."
    )
    if path.parent.resolve() != results_folder().resolve():
        lines.append(f"Give each of these commands --results {shlex.quote(str(path.parent))}.")
    click.echo("\n".join(map(printable, lines)))
