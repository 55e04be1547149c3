import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.kinds.attribute.picks import Picks, difference, highest, over_best, with_q_values


def picks_of(scores, truth, pools, k):
    """Each run's top k of its own pool of candidates."""
    rows = np.stack([pool[np.argsort(-score[pool])[:k]] for score, pool in zip(scores, pools, strict=True)])
    return Picks(rows, truth[rows])


@given(st.lists(st.integers(0, 4), min_size=1, max_size=30), st.data())
def test_the_highest_scores_are_those_of_a_full_sort(scores, data):
    count = data.draw(st.integers(1, len(scores)))
    tiebreak = np.random.default_rng(len(scores)).random(len(scores))
    expected = sorted(range(len(scores)), key=lambda row: (-scores[row], tiebreak[row]))[:count]
    assert highest(np.array(scores, float), tiebreak, count).tolist() == expected


def test_ties_do_not_favour_the_first_rows():
    top = highest(np.zeros(10_000), np.random.default_rng(0).random(10_000), 1_000)
    assert np.mean(top < 1_000) == pytest.approx(0.1, abs=0.03)


def test_ppv_is_the_share_of_hits_among_the_first_k():
    picks = Picks(np.arange(8).reshape(2, 4), np.array([[1, 1, 0, 0], [1, 0, 0, 1]], bool))
    assert picks.top(2).rates.tolist() == [1.0, 0.5]
    assert (picks.top(2).rate, picks.rate) == (0.75, 0.5)
    assert picks.top(2).spread == pytest.approx(0.125**0.5)


def test_separate_rows_give_the_t_interval_over_runs():
    hits = np.arange(100) < np.array([10, 30, 50, 70, 90])[:, None]
    estimate = difference(Picks(np.arange(500).reshape(5, 100), hits))
    half = 2.776445 * (0.1 / 5) ** 0.5
    assert (estimate.low, estimate.high) == pytest.approx((0.5 - half, 0.5 + half))


def test_runs_that_pick_the_same_rows_count_as_one():
    hits = np.tile(np.arange(100) < 30, (5, 1))
    estimate = difference(Picks(np.tile(np.arange(100), (5, 1)), hits))
    assert estimate.high - 0.3 > 1.96 * (0.3 * 0.7 / 100) ** 0.5


def test_one_run_has_no_interval():
    estimate = difference(Picks(np.arange(4)[None], np.array([[1, 0, 0, 0]], bool)))
    assert estimate.value == 0.25
    assert np.isnan([estimate.low, estimate.high, estimate.p_value]).all()


@pytest.mark.parametrize("run_noise", [0.0, 0.5, 5.0])
def test_equally_blind_attacks_are_told_apart_no_more_often_than_the_level(run_noise):
    random = np.random.default_rng(1)
    wrong = 0
    for _ in range(400):
        truth = random.random(1_200) < 0.2
        pools = [random.permutation(1_200)[:800] for _ in range(5)]
        first, second = (
            picks_of(random.normal(size=1_200) + run_noise * random.normal(size=(5, 1_200)), truth, pools, 50)
            for _ in range(2)
        )
        estimate = difference(first, second)
        wrong += not estimate.low <= 0 <= estimate.high
    assert wrong / 400 <= 0.05 + 2 * (0.05 * 0.95 / 400) ** 0.5


def test_an_attack_must_beat_every_imputer_to_beat_the_best():
    rows = np.arange(500).reshape(5, 100)
    attack, weak, close = (
        Picks(rows + 500 * place, np.tile(np.arange(100) < hits, (5, 1)))
        for place, hits in enumerate((60, 10, 58))
    )
    assert over_best(attack, [weak]).low > 0.4
    both = over_best(attack, [weak, close])
    assert both.value == pytest.approx(0.02)
    assert both.low < 0 < difference(attack, close).high < both.high
    assert both.p_value > 0.05


def test_q_values_pay_for_the_attacks_tried_in_their_family():
    table = pd.DataFrame({"k": [1, 1, 1, 1, 2], "gain_p_value": [0.02, 0.9, 0.9, np.nan, 0.02]})
    found = with_q_values(table, "gain", ["k"])["gain_q_value"]
    np.testing.assert_allclose(found, [0.06, 0.9, 0.9, np.nan, 0.02])
