from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError

from engine.errors import UserError
from engine.models.learners import NETWORKS
from engine.models.training.trainer import train_group
from engine.models.unlearning.endpoints import measure_trained, unlearn_group, visit_endpoints
from engine.models.unlearning.method import Context
from engine.models.unlearning.methods import BUILT_IN, find_method
from engine.models.unlearning.outcome import unlearning_warnings
from engine.study.training import TrainSettings
from engine.study.unlearning import UnlearnSettings, snapshot_epoch
from tests.models.training.toys import toy_group, toy_setup

PROBES = np.arange(400)


@pytest.fixture(scope="module")
def trained():
    setup = toy_setup(epochs=10, noise=55)
    group = toy_group(setup)
    return setup, group, train_group(setup, group).weights


def test_only_the_honest_endpoint_answers_every_probe(trained):
    outcomes = unlearn_group(*trained, UnlearnSettings(etas=(0, 0.5, 1, 2)), "ga", 0.01, PROBES, 130)
    assert {eta: found.responses.shape for eta, found in outcomes.items()} == {
        0.5: (3, 130),
        1.0: (3, 400),
        2.0: (3, 130),
    }
    assert np.all(np.diff([found.forget_loss for found in outcomes.values()], axis=0) > 0)


@pytest.mark.parametrize("dishonesty", ["epochs", "interpolate"])
def test_interpolation_and_over_unlearning_scale_the_honest_change(dishonesty):
    setup = toy_setup("cnn", epochs=1)
    group = toy_group(setup, (20,))
    weights = train_group(setup, group).weights
    context = Context.of(
        setup, UnlearnSettings(etas=(0.5, 3), epochs=2, dishonesty=dishonesty), group, weights, 0.05
    )
    found = {eta: context.models.weights() for eta in visit_endpoints(context, find_method("salun"))}
    change = {eta: at["0.weight"] - weights["0.weight"] for eta, at in found.items()}
    np.testing.assert_allclose(change[3], 3 * change[1], atol=1e-6)
    assert np.allclose(change[0.5], change[1] / 2, atol=1e-6) == (dishonesty == "interpolate")
    np.testing.assert_array_equal(found[3]["1.running_var"], found[1]["1.running_var"])


@pytest.mark.parametrize("method", ["ga", "salun"])
def test_unlearning_part_of_the_forget_set_acts_on_that_part(trained, method):
    part, rest = np.split(trained[0].split.forget, [6])
    before = measure_trained(*trained, PROBES).responses
    after = unlearn_group(*trained, UnlearnSettings(), method, 0.05, PROBES, 1, forget=part)[1].responses
    assert (before - after)[:, part].mean() > 2 * abs((before - after)[:, rest].mean())


@pytest.mark.parametrize(("rate", "said"), [(1e-6, ["did nothing"]), (0.08, []), (1.0, ["ruined the model"])])
def test_too_little_and_too_much_unlearning_are_warned_of(trained, rate, said):
    honest = unlearn_group(*trained, UnlearnSettings(), "ga", rate, PROBES, 1)[1]
    warnings = unlearning_warnings("ga", measure_trained(*trained, PROBES), honest)
    assert len(warnings) == len(said)
    assert all(words in warning for words, warning in zip(said, warnings, strict=True))


def test_divergence_is_refused_rather_than_stored(trained):
    with pytest.raises(UserError, match=r"salun diverged.*Lower unlearn\.strength"):
        unlearn_group(*trained, UnlearnSettings(), "salun", 1e9, PROBES, 400)


def test_the_unseen_and_retained_losses_have_the_forget_sets_mix_of_classes(trained):
    setup, group, weights = trained
    forget = setup.split.forget
    one_class = replace(setup, split=replace(setup.split, forget=forget[setup.dataset.labels[forget] == 2]))
    outcome = measure_trained(one_class, group, weights, PROBES)
    np.testing.assert_allclose(
        outcome.unseen_loss, np.log1p(np.exp(-outcome.responses[:, 2:100:4])).mean(1), 1e-5
    )
    for margins, rows, loss in zip(outcome.responses, group.rows, outcome.retained_loss, strict=True):
        own = np.setdiff1d(rows[rows % 4 == 2], one_class.split.forget)
        assert loss == pytest.approx(np.log1p(np.exp(-margins[own])).mean(), rel=1e-4)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"etas": [0.05]}, "lands on epoch 0 of 10.*unlearn.epochs = 20,"),
        ({"etas": [0.5, 0.55]}, "as η = 0.5 does.*unlearn.epochs = 11,"),
        ({"etas": [-0.5]}, "impossible"),
        ({"strength": 0}, "no strength"),
        ({"strength": True}, "no strength"),
    ],
)
def test_impossible_settings_name_what_would_work(given, message):
    with pytest.raises(ValidationError, match=message):
        UnlearnSettings(**given)


def test_an_eta_means_the_decimal_that_was_written():
    assert snapshot_epoch(0.29, 100) == 29
    assert UnlearnSettings(etas=[0.05], dishonesty="interpolate").etas == (0.05,)


@pytest.mark.parametrize(("models", "message"), [(8, "at least 16"), (20, "Use 16 or 24")])
def test_models_come_in_at_least_two_whole_blocks(models, message):
    with pytest.raises(ValidationError, match=message):
        TrainSettings(models=models)


def test_the_study_file_knows_the_methods_that_there_are():
    assert tuple(BUILT_IN) == tuple(NETWORKS.methods)
