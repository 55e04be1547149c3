import copy

import numpy as np
import pytest
import torch
from opacus import GradSampleModule
from opacus.accountants import RDPAccountant
from opacus.optimizers import DPOptimizer
from opacus.optimizers import optimizer as opacus_optimizer
from pydantic import ValidationError

from engine.data.dataset import Dataset, Split
from engine.errors import UserError
from engine.models.training.factory import make_descent, make_feed, make_stack
from engine.models.training.feed import RowSets
from engine.models.training.private import PrivateDescent, poisson_epoch
from engine.models.training.private_budget import budget
from engine.models.training.setup import Group, Setup
from engine.models.training.stack import label_loss
from engine.models.training.trainer import train_group, training_rule
from engine.models.unlearning.endpoints import measure_trained, unlearn_group
from engine.study.paths import portable
from engine.study.privacy import PrivateSettings, Spend, spent
from engine.study.surrogates import SurrogateStudy
from engine.study.training import ModelSettings, TrainSettings
from engine.study.unlearning import UnlearnSettings

pytestmark = pytest.mark.filterwarnings("ignore:Full backward hook")

ROWS = np.arange(200)
PRIVATE = PrivateSettings(epsilon=3.0, clip=1.6)


def setup_of(activation="relu", **train):
    features = np.random.default_rng(0).normal(size=(300, 6)).astype(np.float32)
    dataset = Dataset(
        "toy", features, features[:, :3].argmax(axis=1), tuple("abc"), np.arange(300).astype(str)
    )
    split = Split(np.arange(200, 300), ROWS[:10], ROWS[10:], ROWS[:0])
    settings = TrainSettings(**{"epochs": 4, "batch_size": 40, "private": PRIVATE} | train)
    return Setup(dataset, split, ModelSettings(hidden=(8, 8), activation=activation), settings)


def group_of(*counts):
    return Group(range(len(counts)), [ROWS[:count] for count in counts])


def descent_of(setup, group):
    feed = make_feed(setup)
    descent = make_descent(make_stack(setup, group), feed, training_rule(setup.train), "train")
    return descent, RowSets.of(group.rows, feed.device)


@pytest.mark.parametrize(("optimizer", "activation"), [("sgd", "relu"), ("adam", "tanh")])
def test_steps_equal_opacuss_on_the_same_batches_and_noise(optimizer, activation, monkeypatch):
    setup = setup_of(activation, optimizer=optimizer)
    descent, rows = descent_of(setup, group_of(160, 140))
    twins = []
    for model, count in enumerate(rows.counts.tolist()):
        module = GradSampleModule(copy.deepcopy(descent.models.module(model)))
        kind, options = (torch.optim.SGD, {"momentum": 0.9}) if optimizer == "sgd" else (torch.optim.Adam, {})
        stepper = DPOptimizer(
            kind(module.parameters(), lr=0.05, weight_decay=5e-4, **options),
            noise_multiplier=budget(PRIVATE, count, 40, 4).noise_multiplier,
            max_grad_norm=PRIVATE.clip,
            expected_batch_size=count // 4,
        )
        twins.append((module, stepper))

    draw, norms = descent.noise, []
    for batch in descent.batches(rows):
        noise = draw()
        monkeypatch.setattr(descent, "noise", lambda noise=noise: noise)
        gradients = descent.gradients(batch, label_loss)
        descent.run([batch], label_loss, 0.05)
        for model, (module, stepper) in enumerate(twins):
            own = iter([value[model] for value in noise.values()])
            monkeypatch.setattr(
                opacus_optimizer, "_generate_noise", lambda std, own=own, **_: std * next(own)
            )
            real = batch.weights[model] > 0
            stepper.zero_grad()
            torch.nn.functional.cross_entropy(
                module(batch.inputs[model, real]), batch.labels[model, real]
            ).backward()
            norms += torch.cat([value.flatten(1) for value in stepper.grad_samples], 1).norm(dim=1).tolist()
            stepper.step()
            for (name, ours), theirs in zip(
                descent.models.parameters.items(), module.parameters(), strict=True
            ):
                torch.testing.assert_close(gradients[name][model], theirs.grad)
                torch.testing.assert_close(ours[model], theirs)
    assert min(norms) < PRIVATE.clip < max(norms)


def test_the_reported_epsilon_is_the_accountants_for_the_steps_that_were_taken():
    descent, rows = descent_of(setup_of(), group_of(150))
    accountant, sizes = RDPAccountant(), []
    for _ in range(4):
        for batch in descent.batches(rows):
            multiplier = float(batch.deviation / batch.unit) / PRIVATE.clip
            accountant.step(noise_multiplier=multiplier, sample_rate=1 / (150 * float(batch.unit)))
            sizes.append(int((batch.weights > 0).sum()))
    reported = budget(PRIVATE, 150, 40, 4)
    assert reported.epsilon == pytest.approx(accountant.get_epsilon(PRIVATE.delta), rel=1e-5)
    assert 0.998 * 3 <= reported.epsilon <= 3
    assert reported.steps == len(sizes)
    assert np.mean(sizes) == pytest.approx(150 * reported.sample_rate, abs=4)


def test_the_noise_is_standard_normal_and_never_repeats():
    descent, rows = descent_of(setup_of(), group_of(80, 80))
    drawn = [
        torch.cat([value.flatten(1) for value in descent.noise().values()], dim=1)
        for _ in range(4)
        for _ in descent.batches(rows)
    ]
    noise = torch.cat(drawn).numpy()
    assert (noise.mean(), noise.std()) == pytest.approx((0, 1), abs=0.06)
    assert np.abs(np.corrcoef(noise) - np.eye(len(noise))).max() < 0.35


def test_each_sample_joins_each_batch_independently():
    places, sizes = poisson_epoch(np.full(2_000, 20), np.full(2_000, 4), range(2_000), "test")
    joined = np.zeros((4, 2_000, 20))
    step, model, slot = np.nonzero(np.arange(places.shape[2]) < sizes[..., None])
    np.add.at(joined, (step, model, places[step, model, slot]), 1)
    assert joined.max() == 1
    coins = joined.swapaxes(0, 1).reshape(2_000, 80)
    np.testing.assert_allclose(coins.mean(axis=0), 0.25, atol=0.04)
    assert np.abs(np.corrcoef(coins.T) - np.eye(80)).max() < 0.1
    assert coins.sum(axis=1).var() == pytest.approx(80 * 0.25 * 0.75, rel=0.1)


def test_an_empty_batch_still_takes_a_noisy_step():
    descent, rows = descent_of(setup_of(batch_size=1), group_of(20))
    empty = next(batch for batch in descent.batches(rows) if not batch.weights.any())
    assert all(
        value.isfinite().all() and value.all() for value in descent.gradients(empty, label_loss).values()
    )


def test_a_private_model_learns_and_does_not_depend_on_its_stack():
    setup, group = setup_of(epochs=8), group_of(200, 70)
    together = train_group(setup, group).weights
    alone = train_group(setup, group.part(slice(1, 2))).weights
    for name, value in alone.items():
        np.testing.assert_allclose(together[name][1], value[0], atol=1e-5)
    generous = setup_of(epochs=8, learning_rate=0.3, private=PrivateSettings(epsilon=20.0, clip=1.0))
    assert (
        measure_trained(generous, group, train_group(generous, group).weights, ROWS).validation_utility[0]
        > 0.7
    )


@pytest.mark.parametrize("method", ["ga", "salun", "finetune", "neggrad_plus", "scrub", "bad_teacher"])
def test_private_unlearning_is_noised(method, monkeypatch):
    setup, group = setup_of(private=None), group_of(100)
    weights = train_group(setup, group).weights
    settings = UnlearnSettings(epochs=2, etas=(0.5,), private=PRIVATE)

    def margins():
        return unlearn_group(setup, group, weights, settings, method, 0.2, ROWS, 10)[1.0].responses

    noised, draw = margins(), PrivateDescent.noise
    np.testing.assert_array_equal(noised, margins())
    monkeypatch.setattr(
        PrivateDescent, "noise", lambda self: {name: 0 * value for name, value in draw(self).items()}
    )
    assert np.abs(noised - margins()).max() > 0.01


def test_steps_that_the_accountant_did_not_count_are_refused():
    descent, rows = descent_of(setup_of(epochs=1), group_of(80))
    with pytest.raises(UserError, match="its own batches"):
        descent.run(descent.feed.epoch(rows, 40, [0]), label_loss, 0.1)
    descent.epoch(rows, label_loss, 0.1)
    with pytest.raises(UserError, match="more often than the budget"):
        descent.epoch(rows, label_loss, 0.1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": {"kind": "cnn"}, "train": {"private": {}}}, "train.private .* MLPs only"),
        ({"model": {"kind": "cnn"}, "unlearn": {"private": {}}}, "unlearn.private .* MLPs only"),
        ({"unlearn": {"private": {}, "methods": ["mine.py:forget"]}}, "method of your own"),
        ({"unlearn": {"private": {}, "methods": ["retrain"]}}, "trains afresh"),
        ({"train": {"private": {}, "augment": ["flip"]}}, "Remove train.augment"),
    ],
)
def test_privacy_is_refused_where_it_would_not_apply(settings, message):
    with pytest.raises(ValidationError, match=message):
        SurrogateStudy.model_validate(settings)


def test_each_stages_spend_is_read_from_stored_settings():
    stored = portable(SurrogateStudy.model_validate({"train": {"private": {"epsilon": 2}}}))
    assert (spent(stored, "train"), spent(stored, "unlearn"), spent({}, "train")) == (
        Spend(2, 1e-5),
        None,
        None,
    )
