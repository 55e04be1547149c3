"""Small learnable studies, and the plain one-model loop that the stacked code must agree with."""

import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy

from engine.data.dataset import Dataset, Split
from engine.models.training.architectures import Architecture
from engine.models.training.factory import make_feed
from engine.models.training.feed import RowSets
from engine.models.training.setup import Group, Setup
from engine.study.training import ModelSettings, TrainSettings

CLASSES = 4
needs_gpu = pytest.mark.gpu


def toy_setup(kind="mlp", *, device="cpu", noise=40, hidden=(24, 16), samples=400, **train):
    """Noisy copies of one 8 × 8 image a class."""
    random = np.random.default_rng(0)
    labels = np.arange(samples) % CLASSES
    centres = random.normal(128, 12, (CLASSES, 2, 8, 8))
    images = random.normal(centres[labels], noise).clip(0, 255).astype(np.uint8)
    dataset = Dataset("toy", images, labels, tuple("abcd"), np.arange(samples).astype(str), 128.0, 64.0)
    validation, forget, tuning, retained = np.split(np.arange(samples), [100, 124, 200])
    settings = TrainSettings(**{"epochs": 3, "batch_size": 16, "learning_rate": 0.05} | train)
    split = Split(validation, forget, retained, tuning)
    return Setup(dataset, split, ModelSettings(kind=kind, hidden=hidden), settings, 0, device)


def toy_group(setup, sizes=(100, 100, 37)):
    """Each model has that many retained rows, and D_u."""
    random, split = np.random.default_rng(1), setup.split
    rows = [np.concatenate([random.permutation(split.retained)[:size], split.forget]) for size in sizes]
    return Group(range(len(sizes)), rows)


def plain_module(setup, group, index, weights=None):
    module = Architecture.of(setup.model, setup.dataset).build(group.seeds(setup.seed)[index])
    if weights:
        module.load_state_dict({name: torch.tensor(value[index]) for name, value in weights.items()})
    return module


def plain_losses(setup, module, seed, rows, size, *purpose, labels=None):
    """The loss of each batch of one epoch of one model. Only the order comes from the product."""
    inputs = (torch.tensor(setup.dataset.features).float() - 128) / 64
    labels = torch.tensor(setup.dataset.labels) if labels is None else labels
    feed = make_feed(setup)
    order = torch.cat(
        [batch.rows[0] for batch in feed.epoch(RowSets.of([rows], "cpu"), size, [seed], *purpose)]
    )
    for start in range(0, len(rows), size):
        batch = order[start : start + size]
        losses = cross_entropy(module(inputs[batch]), labels[batch], reduction="none")
        yield losses[: len(rows) - start].sum() / min(size, len(rows))


def assert_same_weights(module, weights, index, tolerance=2e-5):
    for name, value in module.state_dict().items():
        np.testing.assert_allclose(
            weights[name][index], value.numpy(), atol=tolerance, rtol=1e-4, err_msg=name
        )
