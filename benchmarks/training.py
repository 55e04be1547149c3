"""Training samples a second on a study's model: the plain loop, vmap ensembling and our path.

python -m benchmarks.training quick
"""

import argparse
import copy
import time
from collections.abc import Iterator

import numpy as np
import torch
from scipy.stats import sem
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from engine.arrays import Floats
from engine.data.preparation import prepare
from engine.models.networks import NetworkLearner
from engine.models.training.devices import group_size, has_bfloat16
from engine.models.training.factory import make_feed, make_stack
from engine.models.training.feed import RowSets
from engine.models.training.responses import respond
from engine.models.training.setup import Group
from engine.models.training.trainer import fit
from engine.study.loading import load_study
from engine.study.surrogates import SurrogateStudy

from .training_baselines import plain_loop, vmap_ensemble

VMAP_SAMPLES = 4096
"""Of each model in an epoch: the ensemble is only timed."""


def race(contenders: list[Iterator[object]], epochs: int) -> Floats:
    """Seconds by contender and epoch. They take turns, so that a change in the machine's load hits all."""
    marks = [_now()]
    for _ in range(epochs):
        for contender in contenders:
            next(contender)
            marks.append(_now())
    return np.diff(marks).reshape(epochs, -1).T


def _now() -> float:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    elif torch.get_num_threads() == 1:
        return time.process_time()  # Other programs on the machine then hardly matter.
    return time.perf_counter()


def step_operations(module: nn.Module, inputs: Tensor) -> float:
    """Of the products in a forward and a backward pass, for one sample."""
    with FlopCounterMode(display=False) as counter:
        copy.deepcopy(module)(inputs).sum().backward()
    return counter.get_total_flops() / len(inputs)


def peak_rate(device: torch.device) -> float:
    """Operations a second in the fastest of a few large products: in bfloat16, if the device has it."""
    side = 8192 if device.type == "cuda" else 1536
    dtype = torch.bfloat16 if device.type == "cuda" or has_bfloat16() else torch.float32
    matrix = torch.randn((side, side), device=device, dtype=dtype)
    return float(2 * side**3 / race([(matrix @ matrix for _ in range(10))], 10).min())


def compare(study: SurrogateStudy, device: str, stack: int | None, plain: int) -> Iterator[tuple[str, str]]:
    """Labelled lines, for `stack` models at once and `plain` in turn."""
    data = prepare(study.data, study.forget, study.secrets, seed=study.seed, share=study.train.share)
    # The baselines neither augment nor stop early.
    train = study.train.model_copy(update={"augment": (), "target_accuracy": None})
    learner = NetworkLearner(study.model_copy(update={"train": train}), data, device).settled()
    setup = learner.setup
    indices = range(stack or group_size(setup))
    group = Group(indices, list(data.training_rows(indices)))
    feed = make_feed(setup)
    rows, size = RowSets.of(group.rows, feed.device), len(group.rows[0])
    inputs = feed.inputs(torch.arange(len(feed.labels), device=feed.device))
    validation = torch.tensor(data.split.validation, device=feed.device)
    torch.manual_seed(study.seed)

    ours = make_stack(setup, group)
    looped = make_stack(setup, group.part(slice(plain)))
    modules = [ours.architecture.build(seed).to(feed.device) for seed in ours.seeds]
    few = rows.table[:, :VMAP_SAMPLES]
    loops = [plain_loop(modules[i], inputs, feed.labels, rows.table[i], train) for i in range(len(looped))]
    ensemble = vmap_ensemble(modules, inputs, feed.labels, few, train)
    seconds = race([zip(*loops, strict=True), ensemble, fit(setup, ours, feed, rows)], train.epochs)
    # The first epoch holds the warming up and compiling.
    rates = np.array([len(looped) * size, few.numel(), len(group) * size])[:, None] / seconds[:, 1:]
    for index in range(len(looped)):
        looped.module(index).load_state_dict(modules[index].state_dict())

    yield (
        "setting",
        f"{len(group)} at once, batch {train.batch_size}, {train.epochs} epochs of {size:,} samples, on "
        f"{learner.hardware()}",
    )
    work, peak = step_operations(modules[0], inputs[:2]), peak_rate(feed.device)
    yield "peak", f"{peak / 1e9:,.0f} GFLOP/s in a large product; a sample takes {work / 1e6:,.2f} MFLOP"
    for row, (name, models) in enumerate([("plain loop", looped), ("vmap", None), ("ours", ours)]):
        low, ratio, high = np.percentile(rates[row] / rates[0], [25, 50, 75])
        line = f"{np.median(rates[row]):>12,.0f} samples/s, {ratio:6.2f}× ({low:.2f} to {high:.2f}),"
        line += f" {np.median(rates[row]) * work / peak:4.0%} of the peak,"
        line += f" start-up {max(0, seconds[row, 0] - np.median(seconds[row, 1:])):4.1f} s"
        if models:
            right = respond(models, feed, validation)[1].mean(axis=1)
            line += f", accuracy {right.mean():.4f} ± {sem(right):.4f} ({len(right)} models)"
        yield name, line
    for warning in ours.warnings:
        yield "warning", warning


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
    print(f"torch {torch.__version__}")
    for name, line in compare(study, options.device, options.stack, options.plain):
        print(f"{name:<11}{line}")


if __name__ == "__main__":
    main()
