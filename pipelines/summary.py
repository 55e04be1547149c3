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
        reading = "samples" if "sample_leakage" in study.columns else study.record.kind
    command = {"samples": "samples", "attribute": "attributes"}.get(reading)
    also = f"`unlearn-audit {command} {shlex.quote(path.stem)}` or " if command else ""
    click.echo(f"\nSaved as {path}. Explore it with {also}`unlearn-audit app`.")
