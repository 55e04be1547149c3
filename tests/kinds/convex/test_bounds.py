from itertools import product

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from engine.kinds.convex.endpoints import fit, unlearn
from engine.kinds.convex.losses import LOSSES
from engine.kinds.convex.objective import Objective
from engine.kinds.convex.plane import quadrants
from engine.kinds.convex.problem import Space
from engine.kinds.convex.removal import Removal
from engine.kinds.convex.targets import at_noise, geometry
from engine.kinds.convex.trials import Trials
from engine.theory import transfer


def test_on_fitted_models_the_bounds_are_ordered_and_no_certificate_exceeds_the_advantage():
    positive = {
        "bound_linear": 0,
        "certified_bound": 0,
        "certified_bound_linear": 0,
        "certified_bound_tight": 0,
    }

    @settings(max_examples=40)
    @given(
        seed=st.integers(0, 10**6),
        size=st.sampled_from([40, 400]),
        loss=st.sampled_from(list(LOSSES)),
        method=st.sampled_from(["influence", "newton", "certified"]),
        l2=st.sampled_from([0.1, 5e-3, 10]),
        eta=st.sampled_from([0, 0.3, 0.9, 1.5, 4]),
        budget=st.sampled_from([1, 3, 20]),
        sigma=st.sampled_from([1e-4, 1e-3, 0.1]),
    )
    def check(seed, size, loss, method, l2, eta, budget, sigma):
        random, space = np.random.default_rng(seed), Space(tuple("0123"), loss, True)
        samples, queries = (space.samples(*quadrants().draw(count, random)) for count in (size, budget))
        objective = Objective(samples, l2, random.normal(size=(4, 6)) * (method == "certified"))
        endpoints = unlearn(fit(objective, np.arange(2, 40)), np.arange(size) < 2, Removal(method, 0.2))
        rows = at_noise(geometry(endpoints, queries, eta), sigma).dropna()
        for lower, upper in (
            ("bound_linear", "bound"),
            ("bound", "advantage"),
            ("certified_bound_linear", "certified_bound"),
            ("certified_bound", "certified_bound_tight"),
            ("certified_bound_linear_tight", "certified_bound_tight"),
            ("certified_bound_tight", "advantage"),
            ("uncertainty_tight", "uncertainty"),
        ):
            assert (rows[lower] <= rows[upper] + 1e-9).all(), (lower, upper)
        assert ((rows["certificate"] == "positive") == (rows["certified_bound"] > 0)).all()
        for name in positive:
            positive[name] += (rows[name] > 1e-6).sum()

    # The derived certificate bites only where one sample moves the weights very little.
    for seed, loss, l2, budget in product(range(4), LOSSES, (5e-3, 0.1, 10), (1, 20)):
        check = example(seed, 2000, loss, "influence", l2, 0, budget, 0.1)(check)
    check()
    assert min(positive.values()) >= 100, positive


def test_trials_equal_a_plain_simulation_of_both_rules():
    random, count, draws, sigma = np.random.default_rng(0), 20_000, 4, 0.5
    difference = random.normal(size=30) / 5
    means = np.array([difference, np.zeros(30)])[:, None]
    seen = means + sigma * random.normal(size=(2, count, 30))
    estimated = (means[:, None] + sigma * random.normal(size=(2, draws, count, 30))).mean(axis=1)
    nearer = np.sum((seen - estimated[0]) ** 2, axis=-1) < np.sum((seen - estimated[1]) ** 2, axis=-1)
    played = Trials(count, draws, 0).play(difference[None], [5, 30], [sigma])
    exact = transfer.advantage(np.linalg.norm(difference) / sigma)
    assert played.fitted[1, 0] == pytest.approx(nearer[0].mean() - nearer[1].mean(), abs=0.02)
    assert played.exact[1, 0] == pytest.approx(exact, abs=4 * played.exact_se[1, 0])
    assert played.fitted[1, 0] < exact - 0.15


def test_the_standard_error_of_trials_is_their_spread_over_seeds():
    runs = [Trials(200, 4, seed).play(np.array([[0.3, 0.4]]), [2], [0.5]) for seed in range(150)]
    assert np.std([run.exact for run in runs]) == pytest.approx(runs[0].exact_se[0, 0], rel=0.2)


def test_identical_endpoints_give_no_advantage():
    assert Trials(200, 4, 0).play(np.zeros((1, 3)), [3], [0.1]).exact == 0
