"""`run`, and its stages `train`, `unlearn` and `audit`."""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from click.shell_completion import CompletionItem
from rich.filesize import decimal

from engine.kinds.launch import find_runs, launch
from engine.kinds.surrogates.dry_run import Forecast, forecast
from engine.locations import results_file, work_folder
from engine.study.loading import presets
from engine.study.section import Section
from engine.study.surrogates import SurrogateStudy
from engine.workfolder.job import STAGES, Job

from .options import replace_option, results_option, set_option
from .printing import ConsoleProgress, note, say

_STUDY_HELP = "STUDY is a TOML file, a preset's name, or the name or work folder of a study that was begun."


def _complete_study(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    names = [CompletionItem(name) for name in presets() if name.startswith(typed)]
    return names or [CompletionItem(typed, type="file")]


def _seeds(_context: click.Context, _parameter: click.Parameter, typed: str | None) -> list[int] | None:
    try:
        return None if typed is None else [int(seed) for seed in typed.split(",")]
    except ValueError:
        raise click.BadParameter("give whole numbers with commas between them, such as 0,1,2.") from None


def _stage_command(function: Callable[..., None]) -> click.Command:
    for option in (
        results_option,
        click.option("--ray-address", metavar="HOST:PORT", help="A Ray cluster; implies --executor ray."),
        click.option(
            "--executor",
            type=click.Choice(["local", "ray"]),
            help="Work in this process, or on Ray workers.  [default: local]",
        ),
        click.option(
            "--group-size",
            type=click.IntRange(min=1),
            metavar="MODELS",
            help="Models worked on and saved together.  [default: what suits the device]",
        ),
        click.option(
            "--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto", show_default=True
        ),
        replace_option,
        click.option(
            "--seeds",
            metavar="0,1,2",
            callback=_seeds,
            help="One study a seed, named NAME-seed0 and so on, for `compare` to pool.",
        ),
        click.option("--name", help="The study's name.  [default: the preset's or the file's]"),
        set_option,
        click.argument("spec", metavar="STUDY", shell_complete=_complete_study),
    ):
        function = option(function)
    return click.command(epilog=_STUDY_HELP)(function)


@_stage_command
@click.option("--dry-run", is_flag=True, help="Only say what the study would need, and what it could detect.")
def run(**options: Any) -> None:
    """Train, unlearn and audit a study, or resume it."""
    _perform(STAGES, **options)


@_stage_command
def train(**options: Any) -> None:
    """Fit a study's surrogates."""
    _perform(("train",), **options)


@_stage_command
def unlearn(**options: Any) -> None:
    """Unlearn on trained surrogates, and record their responses."""
    _perform(("unlearn",), **options)


@_stage_command
def audit(**options: Any) -> None:
    """Audit recorded responses, and write the results file."""
    _perform(("audit",), **options)


def _perform(
    stages: tuple[str, ...],
    spec: str,
    overrides: tuple[str, ...],
    name: str | None,
    results: Path,
    seeds: list[int] | None,
    **options: Any,
) -> None:
    if options["ray_address"] and options["executor"] == "local":
        raise click.UsageError("--ray-address needs --executor ray. Leave out one of the two.")
    runs = find_runs(spec, overrides, results, name, seeds, options["replace"])
    for each in runs:
        _perform_one(stages, *each, **options)
    if (
        len(runs) > 1
        and "audit" in stages
        and isinstance(runs[0][0], SurrogateStudy)
        and not options.get("dry_run")
    ):
        click.echo(f"Pool the seeds with `unlearn-audit compare {shlex.join(name for _, name, _ in runs)}`.")


def _perform_one(
    stages: tuple[str, ...],
    study: Section,
    name: str,
    results: Path,
    executor: str | None,
    ray_address: str | None,
    dry_run: bool = False,
    **options: Any,
) -> None:
    try:
        with ConsoleProgress() as progress:
            job = Job(
                name,
                results_file(results, name),
                work_folder(results, name),
                progress=progress,
                stages=stages,
                executor=executor or ("ray" if ray_address else "local"),
                ray_address=ray_address,
                **options,
            )
            if dry_run:
                ahead = forecast(study, job)
            else:
                launch(study, job)
    except KeyboardInterrupt:
        note("\nInterrupted. Finished work is kept, and the same command resumes from it.")
        raise
    if dry_run:
        print_forecast(name, ahead)
    elif "audit" in stages:
        # It needs DuckDB, which a machine that only trains may lack.
        from .summary import print_summary

        print_summary(job.path)
    else:
        following = STAGES[STAGES.index(stages[-1]) + 1]
        click.echo(f"Saved in {job.work}. Next: `unlearn-audit {following}` with the same options.")


def print_forecast(name: str, ahead: Forecast) -> None:
    stages = ", ".join(f"{stage} {_duration(seconds)}" for stage, seconds in ahead.seconds.items())
    workers = f"{ahead.workers} workers like " if ahead.workers > 1 else ""
    plan, costs, secrets = ahead.plan, ahead.costs, len(ahead.plan.samples.secret_ids)
    gpu = f", and up to {decimal(costs.gpu_memory)} on the GPU" if costs.gpu_memory else ""
    disk = ahead.work_bytes + ahead.results_bytes
    needs = [
        f"Models: {plan.trained().left():,} of {plan.models:,} left to train, {costs.group_size} at a time, "
        f"on {workers}{costs.hardware}.",
        f"Time: about {_duration(sum(ahead.seconds.values()))} ({stages}).",
        f"Memory: about {decimal(ahead.memory)}{gpu}. {_room(ahead.memory, ahead.memory_free)}",
        f"Disk: about {decimal(ahead.work_bytes)} of checkpoints and {decimal(ahead.results_bytes)} for the "
        f"results file. {_room(disk, ahead.disk_free)}",
    ]
    say(needs, f"What {name} needs")
    detects = [f"In one secret that leaks alone: {_advantage(ahead.detectable(1))}."]
    if secrets > 1:
        detects += [
            f"In one secret, when a tenth of them are found: {_advantage(ahead.detectable(secrets / 10))}.",
            f"In the mean over all {secrets:,} secrets: {_advantage(ahead.detectable_mean)}.",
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
