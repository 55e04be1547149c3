"""Training samples a second on a study's model: the plain loop, vmap ensembling and our path.

python -m benchmarks.training quick
"""

import argparse
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch

from engine.arrays import Floats
from engine.data.preparation import prepare
from engine.study.loading import load_study
from engine.study.surrogates import SurrogateStudy
from engine.training.devices import describe_hardware, group_size
from engine.training.feed import RowSets
from engine.training.paths import make_feed, make_stack
from engine.training.responses import respond
from engine.training.setup import Group, Setup
from engine.training.stack import named_tensors
from engine.training.trainer import fit

from .training_baselines import plain_loop, vmap_ensemble

VMAP_EPOCHS = 3
VMAP_SAMPLES = 4096
"""Of each model in an epoch: the ensemble is only timed."""


@dataclass(frozen=True)
class Timing:
    rate: float
    """Samples a second, summed over models, in the median epoch after the first."""
    start_up: float
    """The seconds that the first epoch took beyond that."""


def timed(epochs: Iterator[object], samples: int) -> Timing:
    marks = [_now(), *(_now() for _ in epochs)]
    first, *later = np.diff(marks)
    return Timing(samples / float(np.median(later)), max(0.0, first - float(np.median(later))))


def _now() -> float:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    elif torch.get_num_threads() == 1:
        return time.process_time()  # Other programs on the machine then hardly matter.
    return time.perf_counter()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--stack", type=int, help="models at once; by default as a study would")
    parser.add_argument("--plain", type=int, default=4, help="models for the plain loop")
    options = parser.parse_args()
    study, _ = load_study(options.study, options.set)
    assert isinstance(study, SurrogateStudy)
    data = prepare(study.data, study.forget, study.secrets, seed=study.seed, share=study.train.share)
    # The baselines neither augment nor stop early.
    train = study.train.model_copy(update={"augment": (), "target_accuracy": None})
    setup = Setup(data.dataset, data.split, study.model, train, study.seed, options.device)
    indices = range(options.stack or group_size(setup))
    group = Group(indices, list(data.training_rows(indices)))
    feed = make_feed(setup)
    rows, size = RowSets.of(group.rows, feed.device), len(group.rows[0])
    inputs = feed.inputs(torch.arange(len(feed.labels), device=feed.device))
    validation = torch.tensor(data.split.validation, device=feed.device)
    torch.manual_seed(study.seed)

    ours = make_stack(setup, group)
    plain = make_stack(setup, group.part(slice(options.plain)))
    modules = [ours.architecture.build(seed).to(feed.device) for seed in ours.seeds]
    few = rows.table[:, :VMAP_SAMPLES]
    ensemble = timed(
        islice(vmap_ensemble(modules, inputs, feed.labels, few, train), VMAP_EPOCHS), few.numel()
    )
    loops = []
    for index, module in enumerate(modules[: len(plain)]):
        loops.append(timed(plain_loop(module, inputs, feed.labels, rows.table[index], train), size))
        for name, value in named_tensors(module).items():
            plain.tensors[name][index] = value.detach()
    loop = Timing(float(np.median([timing.rate for timing in loops])), loops[0].start_up)
    stacked = timed(fit(setup, ours, feed, rows), len(group) * size)

    def line(name: str, timing: Timing, right: Floats | None = None) -> None:
        accuracy = ""
        if right is not None:
            spread = right.std(ddof=1) / len(right) ** 0.5 if len(right) > 1 else np.nan
            accuracy = f"  accuracy {right.mean():.4f} ± {spread:.4f} ({len(right)} models)"
        print(
            f"{name:<11}{timing.rate:>12,.0f} samples/s {timing.rate / loop.rate:6.2f}×  "
            f"start-up {timing.start_up:4.1f} s{accuracy}"
        )

    print(f"{describe_hardware(setup.device)}, torch {torch.__version__}; {data.dataset.name}")
    print(f"{len(group)} at once, batch {train.batch_size}, {train.epochs} epochs of {size:,} samples")
    line("plain loop", loop, respond(plain, feed, validation)[1].mean(axis=1))
    line("vmap", ensemble)
    line("ours", stacked, respond(ours, feed, validation)[1].mean(axis=1))
    print(*ours.warnings, sep="\n")


if __name__ == "__main__":
    main()
