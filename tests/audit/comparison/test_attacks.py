"""The attacks against known answers, and on responses that hold no signal."""

import numpy as np
import pytest
from scipy.stats import norm

from engine.audit.auditors.lira import Game, Trials, play
from engine.audit.blocks import folds
from engine.audit.rates import Roc, attack_advantage, epsilon_low
from tests.cubes import balanced

STREAM = np.random.default_rng(0)


def noise(rng, models, samples, shared=0.0):
    """Unit noise, of whose variance the share `shared` is common to a model's samples."""
    drawn = np.sqrt(shared) * rng.normal(size=(models, 1)) + np.sqrt(1 - shared) * rng.normal(
        size=(models, samples)
    )
    return drawn.astype(np.float32)


def forgetting(seed, shift=0.0, models=256, samples=50, shared=0.0, scale=1.0):
    rng = np.random.default_rng(seed)
    unlearned, retrained = (noise(rng, models, samples, shared) for _ in range(2))
    return Game.of_forgetting(scale * unlearned + np.float32(shift), retrained)


def split(game, block=8):
    return folds(np.arange(len(game.responses)), block)


def trials(game):
    return play(game, split(game))


@pytest.mark.parametrize("shift", [1.0, -1.0, np.resize([1.0, -1.0], 50)], ids=["under", "over", "both"])
def test_over_unlearning_leaks_as_much_as_under_unlearning(shift):
    found = attack_advantage(trials(forgetting(0, shift)))
    assert found.low < 2 * norm.cdf(0.5) - 1 < found.high < found.low + 0.05


def test_a_method_that_gets_the_mean_right_and_the_spread_wrong_is_caught():
    cut = np.sqrt(2 * np.log(3) * 9 / 8)
    expected = 2 * (norm.cdf(cut) - norm.cdf(cut / 3))
    assert attack_advantage(trials(forgetting(0, scale=3))).value == pytest.approx(expected, abs=0.02)


def test_the_tpr_at_a_low_fpr_is_the_gaussian_one():
    roc = Roc.of(trials(forgetting(1, 2.0, models=1024, samples=100)), STREAM)
    for level in (0.01, 0.001):
        found = roc.tpr_at(level)
        assert found.low < norm.cdf(2 + norm.ppf(level)) < found.high < found.low + 0.09


def test_counts_above_thresholds_match_the_obvious_sums():
    scored, thresholds = trials(forgetting(2, 1.0, models=16, samples=7)), np.array([-1.0, 0.0, 0.3])
    hit = scored.scores[..., None] > thresholds
    for found, weights in zip(scored.above(thresholds), (scored.positive, scored.negative), strict=True):
        np.testing.assert_allclose(found, (hit * weights[..., None]).sum(1))


def test_an_fpr_needs_ten_false_positives_from_five_models():
    few, enough = (Roc.of(trials(forgetting(0, 1.0, models=200, samples=n)), STREAM) for n in (49, 50))
    assert np.isnan(few.tpr_at(0.001).value)
    assert few.tpr_at(0.01).value > 0
    assert few.curve()["fpr"].min() > 0.001
    assert enough.tpr_at(0.001).value > 0
    # 20,000 negatives, but each model's are one and the same.
    scores = np.random.default_rng(0).normal(size=(200, 2)).repeat(100, axis=1)
    inside = np.broadcast_to(np.arange(200) < 100, scores.shape)
    assert not Roc.of(Trials(scores, 1.0 * inside, 1.0 - inside), STREAM).resolves(0.001)


@pytest.mark.parametrize("shared", [0.0, 0.5])
def test_intervals_hold_guessing_where_there_is_no_signal(shared):
    scored = [trials(forgetting(seed, models=64, shared=shared)) for seed in range(100)]
    advantages = [attack_advantage(each) for each in scored]
    rates = [Roc.of(each, STREAM).tpr_at(0.1) for each in scored]
    assert sum(each.low > 0 or each.high < 0 for each in advantages) <= 9
    assert sum(each.low > 0.1 or each.high < 0.1 for each in rates) <= 9


def test_samples_that_are_seldom_members_do_not_bend_the_roc():
    rng = np.random.default_rng(0)
    member = rng.random((48, 4000)) < np.resize([0.5, 0.9], 4000)
    game = Game.of_membership(noise(rng, 48, 4000), member)
    found = Roc.of(play(game, split(game, 48)), STREAM).tpr_at(0.01)
    assert found.low < 0.01 < found.high


def no_signal(seed, kind):
    rng, block = np.random.default_rng(seed), 2 if kind == "paired" else 8
    member, responses = balanced(rng, 128, 200, block), noise(rng, 128, 200, 0.0 if kind == "paired" else 0.9)
    if kind == "paired":
        responses[1::2] = -responses[::2]
    if kind == "heavy":
        responses = responses / np.abs(noise(rng, 128, 1))
    if kind == "copies":
        member, responses = (each[:, :1].repeat(200, axis=1) for each in (member, responses))
    game = (
        forgetting(seed, models=128, shared=0.9)
        if kind == "forget"
        else Game.of_membership(responses, member)
    )
    return epsilon_low(game, split(game, block), block)


@pytest.mark.parametrize("kind", ["correlated", "heavy", "copies", "paired", "forget"])
def test_the_bound_on_epsilon_stays_at_zero_without_a_signal(kind):
    assert sum(no_signal(seed, kind) > 0 for seed in range(40)) <= 1


@pytest.mark.parametrize("epsilon", [0.5, 2.0])
def test_the_bound_on_epsilon_nears_that_of_randomised_response_from_below(epsilon):
    bounds = []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        member = balanced(rng, 512, 100)
        game = Game.of_membership(
            np.float32(member ^ (rng.random(member.shape) < 1 / (1 + np.exp(epsilon)))), member
        )
        bounds.append(epsilon_low(game, split(game), 8))
    assert 0.8 * epsilon < min(bounds) <= max(bounds) < epsilon


@pytest.mark.filterwarnings("error")
def test_constant_responses_leak_nothing_and_distinct_constants_everything():
    same, apart = (
        Game.of_forgetting(np.full((64, 20), value, "f"), np.ones((64, 20), "f")) for value in (1, 2)
    )
    assert [attack_advantage(trials(game)).value for game in (same, apart)] == [0, 1]
    assert Roc.of(trials(same), STREAM).tpr_at(0.01).value == pytest.approx(0.01)
    assert epsilon_low(same, split(same), 8) == 0
    assert 1.5 < epsilon_low(apart, split(apart), 8) < np.log(64 / 5)
