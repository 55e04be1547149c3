"""A small problem that MLPs memorise, for tests that call the engine below the runner."""

from dataclasses import replace

import numpy as np

from engine.data.dataset import Dataset, Split
from engine.models.training.setup import Group, Setup
from engine.models.unlearning.endpoints import visit_endpoints
from engine.models.unlearning.method import Context
from engine.models.unlearning.methods import find_method
from engine.study.training import ModelSettings, TrainSettings
from engine.study.unlearning import UnlearnSettings

FORGET, RETAINED = np.arange(40, 50), np.arange(50, 160)


def toy(kind="mlp", classes=3, epochs=8):
    rng = np.random.default_rng(0)
    labels = np.arange(160) % classes
    features = (rng.normal(size=(160, 12)) + np.eye(12)[labels]).astype(np.float32)
    dataset = Dataset("toy", features, labels, tuple("abc"[:classes]), np.arange(160).astype(str))
    split = Split(np.arange(40), FORGET, RETAINED, np.empty(0, int))
    train = TrainSettings(models=16, epochs=epochs, batch_size=16)
    return Setup(dataset, split, ModelSettings(kind=kind, hidden=(32,)), train)


def group(models=3):
    """Of unequal sizes, so that the models' epochs end at different steps."""
    shares = [
        np.random.default_rng(index).permutation(RETAINED)[: 33 + 16 * index] for index in range(models)
    ]
    return Group(range(models), [np.concatenate([rows, FORGET]) for rows in shares])


def with_other(setup, field, rows):
    """The setup with other `features` or `labels` in the given rows."""
    values = getattr(setup.dataset, field).copy()
    values[rows] = (values[rows] + 1) % len(setup.dataset.classes)
    return replace(setup, dataset=replace(setup.dataset, **{field: values}))


def endpoints(setup, members, weights, method, rate=0.05, **settings):
    """The weights at each η."""
    unlearn = UnlearnSettings(**{"epochs": 4, "etas": (0.5,), "batch_size": 16} | settings)
    context = Context.of(setup, unlearn, members, weights, rate)
    return {eta: context.models.weights() for eta in visit_endpoints(context, find_method(method))}


def gap(first, second):
    """The largest difference between two sets of weights."""
    return max(np.abs(first[name] - second[name]).max() for name in first)
