from dataclasses import replace

import numpy as np
import pytest
import torch

from engine.errors import UserError
from engine.models.training import trainer
from engine.models.training.setup import Group
from engine.models.training.trainer import train_group
from engine.models.unlearning.endpoints import measure_trained
from engine.progress import Progress
from tests.models.training.toys import assert_same_weights, plain_losses, plain_module, toy_group, toy_setup


@pytest.mark.parametrize(
    ("kind", "train"),
    [
        ("mlp", {}),
        ("mlp", {"momentum": 0.0}),
        ("mlp", {"optimizer": "adam", "learning_rate": 1e-3}),
        ("mlp", {"optimizer": "adamw", "learning_rate": 1e-3, "weight_decay": 0.5}),
        ("cnn", {"learning_rate": 0.005}),
    ],
)
def test_a_stack_of_unequal_training_sets_agrees_with_the_plain_loop(kind, train):
    setup = toy_setup(kind, **train)
    group, train = toy_group(setup), setup.train
    weights = train_group(setup, group).weights
    for index, seed in enumerate(group.seeds(setup.seed)):
        module = plain_module(setup, group, index)
        options = {"lr": train.learning_rate, "weight_decay": train.weight_decay}
        if train.optimizer != "sgd":
            adam = {"adam": torch.optim.Adam, "adamw": torch.optim.AdamW}[train.optimizer]
            optimiser = adam(module.parameters(), **options)
        else:
            optimiser = torch.optim.SGD(module.parameters(), momentum=train.momentum, **options)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, train.epochs)
        for epoch in range(1, train.epochs + 1):
            for loss in plain_losses(setup, module, seed, group.rows[index], 16, "train", epoch):
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
            schedule.step()
        assert_same_weights(module, weights, index)


@pytest.mark.parametrize("kind", ["mlp", "cnn"])
def test_a_model_does_not_depend_on_its_companions(kind):
    setup = toy_setup(kind, augment=("flip", "shift"), learning_rate=0.005)
    group = toy_group(setup)
    together, alone = train_group(setup, group), train_group(setup, group.part(slice(2, 3)))
    for name, value in alone.weights.items():
        np.testing.assert_allclose(together.weights[name][2:], value, atol=1e-5)


def test_index_family_and_seed_each_give_another_model():
    setup = toy_setup(epochs=1)
    rows = toy_group(setup).rows[:1]
    cases = [
        (setup, Group([0], rows)),
        (setup, Group([1], rows)),
        (setup, Group([0], rows, "pilot")),
        (replace(setup, seed=1), Group([0], rows)),
    ]
    assert len({train_group(*case).weights["1.weight"].tobytes() for case in cases}) == len(cases)


def test_each_model_stops_at_the_first_epoch_that_reaches_the_target():
    options = {"schedule": "constant", "learning_rate": 0.02}
    setup = toy_setup(epochs=30, target_accuracy=0.6, **options)
    group = toy_group(setup, (150, 50))
    stopped = train_group(setup, group)
    on_tuning = replace(setup, split=replace(setup.split, validation=setup.split.tuning))
    arrivals = {}
    for epochs in range(1, 30):
        weights = train_group(toy_setup(epochs=epochs, **options), group).weights
        accuracy = measure_trained(on_tuning, group, weights, np.arange(1)).validation_utility
        for index in set(np.flatnonzero(accuracy >= 0.6)) - set(arrivals):
            arrivals[index] = epochs
            np.testing.assert_array_equal(stopped.weights["1.weight"][index], weights["1.weight"][index])
        if len(arrivals) == 2:
            break
    assert arrivals[0] < arrivals[1]
    assert not stopped.warnings


def test_a_missed_target_is_a_warning():
    setup = toy_setup(epochs=1, target_accuracy=1.0)
    assert "did not reach train.target_accuracy = 1" in train_group(setup, toy_group(setup)).warnings[0]


def test_progress_comes_to_one_a_model_also_with_an_early_stop():
    class Counter(Progress):
        total = 0.0

        def advance(self, units=1):
            self.total += units

    setup, counter = toy_setup(epochs=50, target_accuracy=0.5), Counter()
    train_group(setup, toy_group(setup), counter)
    assert counter.total == pytest.approx(3)


def test_mistakes_name_their_remedy():
    setup = toy_setup(target_accuracy=0.5)
    group = toy_group(setup)
    with pytest.raises(UserError, match=r"Set data\.tuning"):
        train_group(replace(setup, split=replace(setup.split, tuning=np.arange(0))), group)
    with pytest.raises(UserError, match=r"Lower train\.learning_rate"):
        train_group(toy_setup(learning_rate=1e6), group)
    flat = replace(setup.dataset, features=setup.dataset.features.reshape(400, -1))
    with pytest.raises(UserError, match="needs images"):
        train_group(replace(toy_setup("cnn"), dataset=flat), group)
    with pytest.raises(UserError, match=r"train\.augment needs images"):
        train_group(replace(toy_setup(augment=("flip",)), dataset=flat), group)


def test_a_stack_halves_when_memory_runs_out_and_gives_the_same_models(monkeypatch):
    setup = toy_setup(epochs=1)
    group = toy_group(setup, [40] * 7)
    whole, make_stack, sizes = train_group(setup, group), trainer.make_stack, []

    def within(room):
        def make(setup, part):
            sizes.append(len(part))
            if len(part) > room:
                raise torch.cuda.OutOfMemoryError
            return make_stack(setup, part)

        return make

    monkeypatch.setattr(trainer, "make_stack", within(3))
    np.testing.assert_allclose(
        train_group(setup, group).weights["1.weight"], whole.weights["1.weight"], atol=1e-6
    )
    assert sizes == [7, 3, 3, 1]
    monkeypatch.setattr(trainer, "make_stack", within(0))
    with pytest.raises(UserError, match="single model"):
        train_group(setup, group)


@pytest.mark.parametrize("kind", ["mlp", "cnn", "resnet18"])
def test_margins_and_accuracies_are_the_plain_modules(kind):
    setup = toy_setup(kind, epochs=1, learning_rate=0.005)
    group = toy_group(setup, (8,) if kind == "resnet18" else (30, 9))
    weights, probes = train_group(setup, group).weights, np.array([399, 3, 110, 3])
    outcome = measure_trained(setup, group, weights, probes)
    labels = torch.tensor(setup.dataset.labels)
    with torch.no_grad():
        module = plain_module(setup, group, -1, weights).eval()
        logits = module((torch.tensor(setup.dataset.features).float() - 128) / 64).double()
    posterior = logits.softmax(1)[range(400), labels]
    right = (logits.argmax(1) == labels).numpy()
    np.testing.assert_allclose(outcome.responses[-1], posterior.logit()[probes], atol=1e-4)
    assert outcome.forget_loss[-1] == pytest.approx(
        -posterior[setup.split.forget].log().mean().item(), abs=1e-4
    )
    assert outcome.validation_utility[-1] == pytest.approx(right[setup.split.validation].mean())
    assert outcome.retained_utility[-1] == pytest.approx(right[group.rows[-1][:-24]].mean())
