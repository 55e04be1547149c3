"""What a finished study found, for the end of a command."""

import shlex
from pathlib import Path

import click

from engine.store.reader import Results
from engine.wording.findings import findings

from .printing import say


def print_summary(path: Path) -> None:
    with Results(path) as study:
        say(findings(study), f"Findings of {study.name}")
        say(study.record.warnings, "Warnings")
        command = "samples" if study.kind.audits else "attributes"
    also = f"`unlearn-audit {command} {shlex.quote(path.stem)}`"
    click.echo(f"\nSaved as {path}. Explore it with {also} or `unlearn-audit app`.")
