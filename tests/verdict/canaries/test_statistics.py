from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom, kstest

from engine.tasks.known import DEFAULT
from engine.verdict.canaries.controls import matched, unlike_in
from engine.verdict.canaries.references import References
from engine.verdict.canaries.statistics import Flips, gaps, pairs_to_clear, pairs_to_detect

RUNS = 400


def p_of(scores, references, pairs, random):
    return Flips.of(gaps(scores, references, pairs)[:, None], random, 499).p_either(1)


def assert_uniform(p, exactly=True):
    """Ties can only raise a p-value."""
    assert kstest(p, "uniform", alternative="two-sided" if exactly else "greater").pvalue > 0.005
    assert np.sum(np.array(p) <= 0.05) <= binom.ppf(0.995, len(p), 0.05)


def test_p_values_and_the_interval_match_plain_enumeration():
    random = np.random.default_rng(0)
    before = random.normal(3, 1, 10)
    after = 0.4 * before + random.normal(0, 1, 10)
    flips, signs = Flips.of(np.c_[after, before], random), np.array(list(product((1, -1), repeat=10)))

    def p(ratio):
        sums = np.abs(signs @ (after - ratio * before))
        return np.mean(sums >= sums[0] - 1e-12)

    assert flips.p_either(1, 0) == p(0) and flips.p_either(0, 1) == 2 / 1024
    low, high = flips.ratio_interval(0.05)
    assert max(p(low - 1e-6), p(high + 1e-6)) <= 0.05 < min(p(low + 1e-6), p(high - 1e-6))
    assert Flips.of(np.c_[after, before - before.mean()], random).ratio_interval(0.05) == (None, None)


def test_the_interval_holds_zero_just_when_no_trace_is_found():
    random, seen = np.random.default_rng(0), set()
    for _ in range(200):
        flips = Flips.of(random.normal([0.3, 0.4], 1, (40, 2)), random, 499)
        if flips.p_either(0, 1) <= 0.05:
            low, high = flips.ratio_interval(0.05)
            seen.add((low <= 0 <= high, flips.p_either(1, 0) <= 0.05))
    assert seen == {(True, False), (False, True)}


@pytest.mark.parametrize("references", [0, 3])
@pytest.mark.parametrize("decimals", [7, 1, 0], ids=["probabilities", "ties", "labels"])
def test_p_is_uniform_when_the_model_ignores_the_coins(decimals, references):
    random = np.random.default_rng([decimals, references])
    # The first of each pair always scores higher, so only the coins can make the test fair.
    probabilities = np.sort(random.beta(0.5, 0.3, (100, 2)))[:, ::-1].ravel()
    known = DEFAULT.score(probabilities)[:, None] + random.normal(0, 1, (200, references))
    scores, pairs = DEFAULT.score(probabilities.round(decimals)), np.arange(200).reshape(-1, 2)
    p = [p_of(scores, known, random.permuted(pairs, axis=1), random) for _ in range(RUNS)]
    assert_uniform(p, exactly=bool(references) or decimals == 7)


@pytest.mark.parametrize("deleted", [30, 300])
def test_p_is_uniform_with_controls(deleted):
    random = np.random.default_rng(0)
    x = random.exponential(1, (600, 3))
    labels = (x[:, 0] + random.normal(0, 1, 600) > 1).astype(int)
    references = References(pd.DataFrame(x).astype(str), labels, DEFAULT, 600, random).unseen
    owner = DEFAULT.score(1 / (1 + np.exp(-(x[:, 0] ** 2 - x[:, 1]) * (2 * labels - 1))))
    groups = (random.permutation(600) < deleted for _ in range(RUNS))
    assert_uniform(
        [
            p_of(owner, references[:, None], matched(labels, references, gone, random), random)
            for gone in groups
        ]
    )


def test_ample_controls_pair_every_deleted_record_with_a_like_one():
    random = np.random.default_rng(0)
    labels, scores, deleted = random.integers(2, size=3000), random.normal(size=3000), np.arange(3000) < 200
    first, second = matched(labels, scores, deleted, random).T
    assert sorted(first) == list(range(200)) and len(set(second)) == 200 and second.min() >= 200
    assert (labels[first] == labels[second]).all() and np.corrcoef(scores[first], scores[second])[0, 1] > 0.9


def test_groups_that_differ_are_found_and_like_ones_are_not():
    def check(seed, older):
        random, deleted = np.random.default_rng(seed), np.arange(400) < 100
        age = random.normal(40 + older * deleted, 10).round()
        features = pd.DataFrame({"town": random.choice(list("abcd"), 400), "age": age}).astype(str)
        return unlike_in(features, random.integers(2, size=400), deleted, random)

    assert [check(seed, 6) for seed in range(3)] == ["'age'"] * 3
    assert sum(check(seed, 0) is not None for seed in range(30)) <= 1


def test_the_pairs_said_to_be_needed_suffice():
    random = np.random.default_rng(0)
    before, after = random.normal(0.5, 1, 50_000), random.normal(0, 1, 50_000)
    catch, clear = pairs_to_detect(before, 0.05), pairs_to_clear(before, after, 0.05, 0.5)
    caught = [Flips.of(random.normal(0.5, 1, (catch, 1)), random, 199).p_either(1) for _ in range(200)]
    tests = [Flips.of(random.normal([0, 0.5], 1, (clear, 2)), random, 199) for _ in range(200)]
    cleared = [max(each.p_above(1, 0.5), each.p_above(-1, 0.5)) for each in tests]
    assert 0.85 < np.mean(np.array(caught) <= 0.05) < 0.99 and 0.7 < np.mean(np.array(cleared) <= 0.05) < 0.99
    assert pairs_to_detect(-before, 0.05) is None
