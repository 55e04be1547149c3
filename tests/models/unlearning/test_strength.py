from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.data.preparation import prepare
from engine.models.training.setup import Setup
from engine.models.training.trainer import train_group
from engine.models.unlearning.endpoints import measure_trained, unlearn_group
from engine.models.unlearning.outcome import Outcome
from engine.models.unlearning.strength import calibrate, choose_strength, pilot_group, threshold
from engine.study.loading import load_study
from engine.study.unlearning import UnlearnSettings
from tests.models.training.toys import toy_setup


def pilots(*, loss, accuracy, margin=lambda rate: 0.0, retained=0.2):
    """Pilots whose unseen loss starts at 1, and runs away as they unlearn."""

    def trial(rate):
        values = [[margin(rate)]], [0], [0], [accuracy(rate)], [loss(rate)], [1 + 1000 * rate], [retained]
        return Outcome(*map(np.array, values))

    return trial


@given(st.floats(-4, 4))
def test_the_search_brackets_a_threshold_to_a_tenth(exponent):
    low, high = threshold(lambda rate: rate >= 10**exponent, 1.0)
    assert low < 10**exponent <= high < 1.1 * low


def test_auto_is_the_smallest_rate_that_reaches_the_loss_unseen_samples_had_before():
    found = calibrate("m", pilots(loss=lambda rate: 0.2 + 10 * rate, accuracy=lambda rate: 0.9), 1e-4)
    assert 0.08 <= found.rate < 0.088
    assert not found.warnings


@pytest.mark.parametrize(("start", "said"), [(1.5, "nothing to forget"), (0.2, "without ruining the model")])
def test_without_a_usable_target_auto_costs_a_point_and_says_so(start, said):
    trial = pilots(loss=lambda rate: start + rate, accuracy=lambda rate: 0.9 - rate, retained=start)
    found = calibrate("m", trial, 1e-4)
    assert 0.009 < found.rate <= 0.01
    assert said in found.warnings[0]


def test_a_forget_set_that_starts_out_hard_must_still_rise_by_the_generalisation_gap():
    found = calibrate("m", pilots(loss=lambda rate: 0.95 + 10 * rate, accuracy=lambda rate: 0.9), 1e-4)
    assert 0.08 <= found.rate < 0.088


def test_the_loss_must_also_rise_as_far_as_retraining_takes_it_beyond_unseen_samples():
    unlearned = pilots(loss=lambda rate: 0.2 + 10 * rate, accuracy=lambda rate: 0.9)
    rates = [
        calibrate("m", unlearned, 1e-4, replace(unlearned(0), forget_loss=loss, unseen_loss=unseen)).rate
        for loss, unseen in np.array([(2.2, 1), (2.7, 1.5), (0.3, 1)])
    ]
    assert rates == pytest.approx([0.21, 0.21, 0.084], rel=0.05)


def test_a_loss_that_levels_off_under_the_target_does_not_inflate_the_rate():
    unlearned = pilots(loss=lambda rate: 0.2 + min(19 * rate, 1.9 + rate / 10), accuracy=lambda rate: 0.9)
    found = calibrate("m", unlearned, 1e-4, replace(unlearned(0), forget_loss=np.array(2.2)))
    assert 0.08 < found.rate < 0.17, "the target itself is reached only at a rate of 2"
    assert "levels off near" in found.notes[0]


def test_a_passing_bump_in_the_loss_is_not_taken_for_forgetting():
    unlearned = pilots(loss=lambda rate: 1.1 if 0.02 < rate < 0.1 else 2 * rate, accuracy=lambda rate: 0.9)
    assert 0.5 <= calibrate("m", unlearned, 0.01).rate < 0.55


def test_a_hard_sample_in_the_forget_set_does_not_shrink_the_rate():
    """Judged by the validation samples alone, the rate was 24 times as small at seed 7 as at seed 1."""
    rates = []
    for seed in (1, 7):
        study = load_study("methods", [f"seed={seed}"])[0]
        data = prepare(study.data, study.forget, study.secrets, seed=seed)
        setup = Setup(data.dataset, data.split, study.model, study.train, seed)
        weights = train_group(setup, pilot_group(setup)).weights
        rates.append(choose_strength(setup, study.unlearn, "neggrad_plus", weights).rate)
    assert max(rates) < 2 * min(rates)


@pytest.mark.parametrize(("peak", "reached"), [(0.9, False), (1.05, True)])
def test_a_rate_at_the_brink_of_diverging_gives_way_to_the_one_that_forgets_most(peak, reached):
    trial = pilots(
        loss=lambda rate: np.interp(rate, [0, 0.2, 0.3, 0.6, 3], [0.2, peak, peak, 0.8, 0.7]),
        accuracy=lambda rate: 0.9,
        margin=lambda rate: np.nan if rate > 3.6 else 0,
    )
    found = calibrate("m", trial, 0.007)
    assert 0.2 <= found.rate <= 0.3 and bool(found.warnings) != reached


def test_a_rate_stays_at_half_of_one_that_diverges():
    trial = pilots(
        loss=lambda _: 0.2, accuracy=lambda _: 0.9, margin=lambda rate: np.nan if rate > 0.3 else 0
    )
    assert 0.135 < calibrate("m", trial, 1e-4).rate <= 0.15


@pytest.mark.parametrize(("strength", "rate"), [("published", 1e-4), (0.3, 0.3)])
def test_a_given_strength_needs_no_pilots(strength, rate):
    assert choose_strength(toy_setup(), UnlearnSettings(strength=strength), "ga", None).rate == rate


@pytest.mark.parametrize("method", ["ga", "salun"])
def test_auto_takes_real_pilots_just_past_the_target(method):
    setup, settings, probes = toy_setup(epochs=10), UnlearnSettings(), np.arange(1)
    setup = replace(setup, split=replace(setup.split, forget=setup.split.forget[:8]))
    group = pilot_group(setup)
    weights = train_group(setup, group).weights
    rate = choose_strength(setup, settings, method, weights).rate
    under, over = (
        unlearn_group(setup, group, weights, settings, method, tried, probes, 1)[1].forget_loss.mean()
        for tried in (0.9 * rate, rate)
    )
    before = measure_trained(setup, group, weights, probes)
    retrained = unlearn_group(setup, group, weights, settings, "retrain", None, probes, 1)[1]
    as_retrained = (retrained.forget_loss - retrained.unseen_loss + before.unseen_loss).mean()
    assert under < max(before.forgetting_target(), as_retrained) <= over
