"""One step of the GPU benchmark: a fast path against its baselines, or a preset stage by stage."""

import argparse
import time
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from engine.errors import UserError
from engine.kinds.surrogates.evidence import read_evidence
from engine.kinds.surrogates.plan import plan_study
from engine.kinds.surrogates.run import run
from engine.kinds.surrogates.samples import load_data
from engine.models.training.devices import choose_device
from engine.progress import Progress
from engine.study.loading import load_study
from engine.study.surrogates import SurrogateStudy
from engine.workfolder.job import STAGES, Job

from ..training import compare
from .machine import row

PATHS = {
    "mlp-fused": ("purchase100", []),
    "mlp-batched": ("purchase100", ["model.activation=tanh"]),
    "resnet-compiled": ("cifar10", ["data.subsample=20000", "data.validation=1000"]),
    "resnet-graphs": ("cifar10", ["data.subsample=9000", "data.validation=500"]),
}
"""The settings under which a study takes each path."""
SHORTER = {"purchase100": ["train.models=32"], "cifar10": ["train.models=16", "unlearn.strength=published"]}
"""The whole presets would take all of the benchmark's time."""
FEWER_ENDPOINTS = ["unlearn.epochs=2", "unlearn.etas=[0.5]", "forget.sizes=[]"]
TINY = [
    *("data.subsample=200", "data.validation=40", "data.tuning=20", "model.hidden=[16]", "forget.size=10"),
    *("train.models=16", "train.epochs=3", "train.batch_size=32", "unlearn.strength=0.01", *FEWER_ENDPOINTS),
    *("audit.max_budget=2", "audit.repeats=1", "audit.decoys=1000"),
]


class StageTimes(Progress):
    """A row as each stage ends, so that a run which is stopped still shows how far it came."""

    def __init__(self) -> None:
        self.stage, self.started = "Reading the data", time.perf_counter()

    def start(self, stage: str, total: float, done: float = 0) -> None:
        now = time.perf_counter()
        row(self.stage, f"{now - self.started:.1f} s")
        self.stage, self.started = stage, now

    def note(self, text: str) -> None:
        if "more slowly" in text:  # While unlearning, a path that falls back says so only here.
            row("warning", text)


def stand_in_images(path: Path, count: int, side: int) -> Path:
    """Noisy patterns, with 30% of the labels redrawn so that no model stops early at 80%."""
    random = np.random.default_rng(0)
    labels = random.integers(10, size=count)
    images = random.integers(0, 64, (10, 3, side, side), np.uint8)[labels]
    images += random.integers(0, 192, images.shape, np.uint8)
    np.savez(path, x=images, y=np.where(random.random(count) < 0.3, random.integers(10, size=count), labels))
    return path


def study_for(
    preset: str, overrides: list[str], options: argparse.Namespace, scratch: Path
) -> SurrogateStudy:
    if options.rehearse:
        overrides = [*overrides, *TINY, *["model.kind=cnn"] * (preset == "cifar10")]
    if preset == "cifar10" and options.cifar10:
        source = str(options.cifar10)
    elif preset == "cifar10" or (preset == "purchase100" and options.rehearse):
        size = (200, 8) if options.rehearse else (60_000, 32)
        source = str(stand_in_images(scratch / "stand-in.npz", *size))
        row("data", "made-up images, so the accuracy says nothing of the real ones; see --cifar10")
    else:
        source = {"purchase100": "purchase100-synthetic", "quick": "digits"}[preset]
        row("data", source)
    if overrides:
        row(f"{preset} with", "tiny settings" if options.rehearse else ", ".join(overrides))
    study, _ = load_study(preset, [*overrides, f"data.source={source}"])
    assert isinstance(study, SurrogateStudy)
    return study


def time_preset(study: SurrogateStudy, device: str, scratch: Path) -> None:
    stages = STAGES if find_spec("duckdb") else STAGES[:-1]
    started, progress = time.perf_counter(), StageTimes()
    job = Job("study", scratch / "study.duckdb", scratch / "study.work", device, progress, stages)
    job.work.mkdir()
    run(study, job)
    progress.start("", 0)
    row(
        "all stages" if stages == STAGES else "without the audit, which needs duckdb",
        f"{time.perf_counter() - started:.1f} s",
    )
    data = cache(partial(load_data, study))
    evidence = read_evidence(plan_study(study, job, data), data)
    assert evidence.utilities is not None
    honest = evidence.utilities.query("eta in (0, 1)")
    accuracies = zip(honest["method"], honest["validation_accuracy"], strict=True)
    row("validation accuracy", ", ".join(f"{method} {accuracy:.3f}" for method, accuracy in accuracies))
    for warning in evidence.warnings:
        row("warning", warning)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=[*PATHS, "quick", *SHORTER])
    parser.add_argument("--rehearse", action="store_true")
    parser.add_argument("--whole", action="store_true")
    parser.add_argument("--cifar10")
    options = parser.parse_args()
    device = choose_device("cpu" if options.rehearse else "cuda")
    with TemporaryDirectory() as folder:
        if options.step in PATHS:
            preset, overrides = PATHS[options.step]
            study = study_for(preset, [*overrides, "train.epochs=4"], options, Path(folder))
            for what, result in compare(study, device, 2 if options.rehearse else None, plain=2):
                row(what, result)
        else:
            short = options.step in SHORTER and not options.whole
            overrides = SHORTER[options.step] + FEWER_ENDPOINTS if short else []
            time_preset(study_for(options.step, overrides, options, Path(folder)), device, Path(folder))


if __name__ == "__main__":
    try:
        main()
    except UserError as error:
        raise SystemExit(str(error)) from error
