"""`ga` and `salun` on a stack, against the same recipes written for one torch module."""

import math

import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy

from engine.models.training.trainer import train_group
from engine.models.unlearning.endpoints import visit_endpoints
from engine.models.unlearning.method import Context
from engine.models.unlearning.methods import find_method
from engine.study.unlearning import UnlearnSettings
from tests.models.training.toys import assert_same_weights, plain_losses, plain_module, toy_group, toy_setup

SETTINGS = UnlearnSettings(epochs=4, etas=(0.6,), batch_size=16)
ETA_AFTER_EPOCH = {2: 0.6, 4: 1.0}
RATE = 0.01


@pytest.fixture(scope="module", params=["mlp", "cnn"])
def trained(request):
    setup = toy_setup(request.param, learning_rate=0.01)
    group = toy_group(setup)
    return setup, group, train_group(setup, group).weights


def unlearned(trained, method):
    setup, group, weights = trained
    context = Context.of(setup, SETTINGS, group, weights, RATE)
    return context, {eta: context.models.weights() for eta in visit_endpoints(context, find_method(method))}


def test_ga_agrees_with_the_plain_loop(trained):
    setup, group, weights = trained
    _, snapshots = unlearned(trained, "ga")
    for index, seed in enumerate(group.seeds(setup.seed)):
        module = plain_module(setup, group, index, weights).eval()
        optimiser = torch.optim.SGD(module.parameters(), RATE, momentum=0.9, weight_decay=5e-4)
        for epoch in range(1, 5):
            for loss in plain_losses(setup, module, seed, setup.split.forget, 16, "unlearn", epoch):
                optimiser.zero_grad()
                (-loss).backward()
                torch.nn.utils.clip_grad_norm_(module.parameters(), 0.1)
                optimiser.step()
            if epoch in ETA_AFTER_EPOCH:
                assert_same_weights(module, snapshots[ETA_AFTER_EPOCH[epoch]], index, 1e-6)


def test_salun_agrees_with_the_plain_loop_and_moves_only_a_fifth_of_the_weights(trained):
    setup, group, weights = trained
    context, snapshots = unlearned(trained, "salun")
    forget, truth = setup.split.forget, torch.tensor(setup.dataset.labels)
    everything = context.feed.batch(torch.arange(400).expand(3, -1), torch.ones(3, 400))
    for index, seed in enumerate(group.seeds(setup.seed)):
        labels = context.relabelled(everything)[index]
        assert np.flatnonzero(labels != truth).tolist() == forget.tolist()

        module = plain_module(setup, group, index, weights).eval()
        cross_entropy(module(everything.inputs[0, forget]), truth[forget], reduction="sum").backward()
        sizes = torch.cat([value.grad.abs().flatten() for value in module.parameters()])
        cut = sizes.sort(descending=True).values[len(sizes) // 5]
        fixed = [(value, value.grad.abs() <= cut, value.detach().clone()) for value in module.parameters()]

        optimiser = torch.optim.SGD(module.train().parameters(), RATE, momentum=0.9, weight_decay=5e-4)
        for epoch in range(1, 5):
            optimiser.param_groups[0]["lr"] = RATE * (1 + math.cos(math.pi * (epoch - 1) / 4)) / 2
            rows = group.rows[index]
            for loss in plain_losses(setup, module, seed, rows, 16, "unlearn", epoch, labels=labels):
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                for value, outside, before in fixed:
                    value.data[outside] = before[outside]
            if epoch in ETA_AFTER_EPOCH:
                assert_same_weights(module, snapshots[ETA_AFTER_EPOCH[epoch]], index)

        names = dict(module.named_parameters())
        moved = sum((snapshots[1.0][name][index] != weights[name][index]).sum() for name in names)
        assert 0.99 * (len(sizes) // 5) <= moved <= len(sizes) // 5
