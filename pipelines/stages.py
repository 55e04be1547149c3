"""`run`, and its stages `train`, `unlearn` and `audit`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from click.shell_completion import CompletionItem

from engine.workfolder.job import STAGES, Job

from .options import replace_option, results_option, set_option

_STUDY_HELP = "STUDY is a TOML file, a preset's name, or the name or work folder of a study that was begun."
_INTERRUPTED = 130


def _complete_study(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    from engine.study.loading import presets

    names = [CompletionItem(name) for name in presets() if name.startswith(typed)]
    return names or [CompletionItem(typed, type="file")]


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
    executor: str | None,
    ray_address: str | None,
    dry_run: bool = False,
    **options: Any,
) -> None:
    from engine.kinds.launch import find, launch
    from engine.locations import check_new_name, results_file, work_folder

    from .printing import ConsoleProgress, note

    if ray_address and executor == "local":
        raise click.UsageError("--ray-address needs --executor ray. Leave out one of the two.")
    study, default_name, results = find(spec, overrides, results)
    name = check_new_name(default_name if name is None else name)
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
                from engine.kinds.surrogates.dry_run.forecast import forecast

                ahead = forecast(study, job)
            else:
                launch(study, job)
    except KeyboardInterrupt:
        note("\nInterrupted. Finished work is kept, and the same command resumes from it.")
        raise click.exceptions.Exit(_INTERRUPTED) from None
    if dry_run:
        from .dry_run import print_forecast

        print_forecast(name, ahead)
    elif "audit" in stages:
        from .summary import print_summary

        print_summary(job.path)
    else:
        following = STAGES[STAGES.index(stages[-1]) + 1]
        click.echo(f"Saved in {job.work}. Next: `unlearn-audit {following}` with the same options.")
