"""What `run --dry-run` forecasts, over what the same study then takes.

python -m benchmarks.dry_run [STUDY] [--set KEY=VALUE]… [--device cuda]
"""

import argparse
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from engine.kinds.launch import launch
from engine.kinds.surrogates.dry_run import Forecast, forecast
from engine.locations import results_file, work_folder
from engine.store.reader import Results
from engine.study.loading import load_study
from engine.study.section import Section
from engine.workfolder.claim import folder_bytes
from engine.workfolder.job import Job


def run(study: Section, job: Job) -> tuple[float, int]:
    """Seconds, and the process's peak memory in bytes."""
    started = time.perf_counter()
    launch(study, job)
    return time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def lone_threshold(results: Results, ahead: Forecast) -> float:
    """The forecast's threshold with the real decoys' spread, under the first protocol."""
    first = results.table("sample_leakage", ["advantage_low", "advantage_high"], **_first_view(results))
    spread = float(np.median(first["advantage_high"] - first["advantage_low"])) / (2 * 1.96)
    return ahead.detectable(1) * spread / ahead.spread


def _first_view(results: Results) -> dict[str, str]:
    facts = results.record.facts
    return {"method": facts.methods[0], "protocol": facts.protocols[0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", nargs="?", default="quick")
    parser.add_argument("--set", action="append", default=[], dest="overrides")
    parser.add_argument("--device", default="auto")
    arguments = parser.parse_args()
    study, name = load_study(arguments.study, arguments.overrides)
    with (
        tempfile.TemporaryDirectory() as scratch,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as process,
    ):
        job = Job(name, results_file(Path(scratch), name), work_folder(Path(scratch), name), arguments.device)
        ahead = process.submit(forecast, study, job).result()
        seconds, memory = process.submit(run, study, job).result()
        with Results(job.path) as results:
            timings, threshold = results.record.timings, lone_threshold(results, ahead)
        rows = {
            "seconds": (sum(ahead.seconds.values()), seconds),
            **{f"  {stage}": (ahead.seconds[stage], timings[stage]) for stage in ahead.seconds},
            "memory, MB": (ahead.memory / 1e6, memory / 1e6),
            "checkpoints, MB": (ahead.work_bytes / 1e6, folder_bytes(job.work) / 1e6),
            "results file, MB": (ahead.results_bytes / 1e6, job.path.stat().st_size / 1e6),
            "lone advantage": (ahead.detectable(1), threshold),
        }
    print(f"{name} on {ahead.costs.hardware}\n{'':18}{'forecast':>10}{'real':>10}{'ratio':>7}")
    for label, (expected, real) in rows.items():
        print(f"{label:18}{expected:10.2f}{real:10.2f}{expected / real:7.2f}")


if __name__ == "__main__":
    main()
