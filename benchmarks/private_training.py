"""Stacked DP-SGD against Opacus: `python -m benchmarks.private_training`.

Opacus gets every help: each of its modes is timed, its data is in memory with no DataLoader, and the
search for the noise multiplier is outside both timings. Both run on one thread and are timed in CPU
seconds, which other work on the machine hardly changes.
"""

import time
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from opacus import PrivacyEngine
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from engine.data.dataset import Dataset, Split
from engine.models.training.architectures import Architecture
from engine.models.training.devices import describe_hardware
from engine.models.training.private_budget import budget
from engine.models.training.setup import Group, Setup
from engine.models.training.trainer import train_group
from engine.models.unlearning.endpoints import measure_trained
from engine.study.privacy import PrivateSettings
from engine.study.training import ModelSettings, TrainSettings

MODELS, ROWS, FEATURES, BATCH, EPOCHS, TRIALS = 16, 4_096, 100, 128, 3, 3
MODES = ("hooks", "ew", "ghost", "functorch")
PRIVATE = PrivateSettings(epsilon=2.0, clip=1.0)
TRAIN = TrainSettings(epochs=EPOCHS, batch_size=BATCH, schedule="constant", private=PRIVATE)


def synthetic_setup() -> Setup:
    features = np.random.default_rng(0).normal(size=(2 * ROWS, FEATURES)).astype(np.float32)
    labels, rows = (features[:, :10].sum(axis=1) > 0).astype(np.int64), np.arange(2 * ROWS)
    dataset = Dataset("synthetic", features, labels, ("no", "yes"), rows.astype(str))
    split = Split(rows[ROWS:], rows[:1], rows[1:ROWS], rows[:0])
    return Setup(dataset, split, ModelSettings(hidden=(64, 64)), TRAIN)


def with_opacus(setup: Setup, mode: str, seed: int) -> nn.Module:
    inputs, labels = torch.tensor(setup.dataset.features[:ROWS]), torch.tensor(setup.dataset.labels[:ROWS])
    plan, network = (
        budget(PRIVATE, ROWS, BATCH, EPOCHS),
        Architecture.of(setup.model, setup.dataset).build(seed),
    )
    options = {"lr": TRAIN.learning_rate, "momentum": TRAIN.momentum, "weight_decay": TRAIN.weight_decay}
    module, optimizer, *rest = PrivacyEngine(accountant="rdp").make_private(
        module=network,
        optimizer=torch.optim.SGD(network.parameters(), **options),  # type: ignore[arg-type]
        criterion=nn.CrossEntropyLoss(),
        data_loader=DataLoader(TensorDataset(inputs, labels), batch_size=BATCH),
        noise_multiplier=plan.noise_multiplier,
        max_grad_norm=PRIVATE.clip,
        grad_sample_mode=mode,
    )
    criterion = rest[0] if mode == "ghost" else nn.CrossEntropyLoss()
    for _ in range(plan.steps):
        rows = (torch.rand(ROWS) < plan.sample_rate).nonzero()[:, 0]
        optimizer.zero_grad(set_to_none=True)
        criterion(module(inputs[rows]), labels[rows]).backward()
        optimizer.step()
    return network.eval()


def fastest(work: Callable[[], object]) -> float:
    seconds = []
    for _ in range(TRIALS):
        began = time.process_time()
        work()
        seconds.append(time.process_time() - began)
    return min(seconds)


def main() -> None:
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    setup, group = synthetic_setup(), Group(range(MODELS), [np.arange(ROWS)] * MODELS)
    print(f"{MODELS} MLPs {FEATURES}-64-64-2, batch {BATCH}, {describe_hardware('cpu')}, best of {TRIALS}")
    weights = train_group(setup, group).weights
    modes = {mode: fastest(partial(with_opacus, setup, mode, 0)) for mode in MODES}
    print("Opacus, one model: " + ", ".join(f"{mode} {seconds:.3f} s" for mode, seconds in modes.items()))
    best = min(modes, key=modes.__getitem__)
    networks: list[nn.Module] = []
    theirs = fastest(lambda: networks.extend(with_opacus(setup, best, seed) for seed in range(MODELS)))
    ours = fastest(partial(train_group, setup, group))

    held_out = setup.split.validation
    inputs, labels = torch.tensor(setup.dataset.features[held_out]), setup.dataset.labels[held_out]
    with torch.no_grad():
        their_accuracy = np.mean([network(inputs).argmax(dim=1).numpy() == labels for network in networks])
    our_accuracy = measure_trained(setup, group, weights, held_out).validation_utility.mean()
    print(f"Opacus ({best}), {MODELS} times: {theirs:.2f} s, accuracy {their_accuracy:.3f}")
    print(f"Stacked: {ours:.2f} s, accuracy {our_accuracy:.3f}")
    print(f"Stacked is {theirs / ours:.1f} times as fast.")


if __name__ == "__main__":
    main()
