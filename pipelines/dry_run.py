"""What `run --dry-run` prints."""

import click
from rich.filesize import decimal

from engine.kinds.surrogates.dry_run.forecast import Forecast

from .printing import say


def print_forecast(name: str, ahead: Forecast) -> None:
    stages = ", ".join(f"{stage} {_duration(seconds)}" for stage, seconds in ahead.seconds.items())
    workers = f"{ahead.workers} workers like " if ahead.workers > 1 else ""
    gpu = f", and up to {decimal(ahead.gpu_memory)} on the GPU" if ahead.gpu_memory else ""
    disk = ahead.work_bytes + ahead.results_bytes
    needs = [
        f"Models: {ahead.models_left:,} of {ahead.models:,} left to train, {ahead.group_size} at a time, on "
        f"{workers}{ahead.hardware}.",
        f"Time: about {_duration(sum(ahead.seconds.values()))} ({stages}).",
        f"Memory: about {decimal(ahead.memory)}{gpu}. {_room(ahead.memory, ahead.memory_free)}",
        f"Disk: about {decimal(ahead.work_bytes)} of checkpoints and {decimal(ahead.results_bytes)} for the "
        f"results file. {_room(disk, ahead.disk_free)}",
    ]
    say(needs, f"What {name} needs")
    smallest = ahead.detectable
    detects = [f"In one secret that leaks alone: {_advantage(smallest.lone)}."]
    if ahead.secrets > 1:
        detects += [
            f"In one secret, when a tenth of them are found: {_advantage(smallest.among_many)}.",
            f"In the mean over all {ahead.secrets:,} secrets: {_advantage(smallest.mean)}.",
        ]
    say(detects, "The smallest advantage that it could detect")
    click.echo("\nFour times as many models halve these advantages. Nothing was written.")


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def _room(needed: int, free: int) -> str:
    return f"{decimal(free)} are free." if needed <= free else f"That will not fit: {decimal(free)} are free."


def _advantage(value: float) -> str:
    return f"about {value:.2g}" if value < 1 else "none, with so few models"
