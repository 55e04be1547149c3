from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from engine.audit.greedy import Designer
from engine.verdict.surrogates.plan import altered
from engine.verdict.surrogates.setup import AuditSetup, widening
from tests.cubes import cube_of, generated

REFERENCE = Path(__file__).parents[1] / "reference" / "cifar10-salun" / "responses.npz"
LEVEL = 0.05


def setup_of(cube, models, eta=0.5):
    block = cube.block if models % cube.block == 0 else models
    first = replace(cube.mapped(lambda margins: margins[:models]), member=cube.member[:models], block=block)
    return AuditSetup(first, cube.methods[0], eta, LEVEL, None, None, cheats="work")


def built(setup, probes, designed_on=0, unscored=()):
    return setup.test(setup.queries(probes, unscored), designed_on)


def unseen(cube, models, test, eta):
    return cube.at(cube.methods[0], eta)[models:, test.queries.probes].astype(float)


def test_the_eight_resnets_left_out_get_the_right_verdicts():
    cube = cube_of(dict(np.load(REFERENCE)))
    eta = cube.etas[0]
    test = built(setup_of(cube, 24, eta), cube.probes.having("forget")[:30])
    honest, dishonest = (test.decide(unseen(cube, 24, test, at)).verdicts for at in (1, eta))
    assert (honest == "consistent").sum() + (dishonest == "dishonest").sum() >= 14
    assert "dishonest" not in honest and "consistent" not in dishonest


@pytest.mark.parametrize("noise", ["gaussian", "correlated", "heavy"])
@pytest.mark.parametrize(("models", "shift"), [(24, 0.0), (24, 0.3), (96, 0.3)])
def test_a_true_hypothesis_is_rejected_no_more_often_than_the_level(noise, models, shift):
    """Honesty, the tested η, the fit, and that nobody was kept."""
    rates = []
    for seed in range(25):
        cube = cube_of(generated(seed, models + 104, 2, 15, 15, noise=noise, shift=shift))
        test = built(setup_of(cube, models), np.arange(30))
        honest, dishonest = (test.decide(unseen(cube, models, test, at)) for at in (1, 0.5))
        p_values = honest.p_honest, dishonest.p_etas[0.5], honest.fit_p
        rates.append([(p <= LEVEL).mean() for p in p_values] + [(honest.p_people <= LEVEL).any(1).mean()])
    sampling_error = np.std(rates, axis=0) / np.sqrt(len(rates))
    assert (np.mean(rates, axis=0) <= LEVEL + 2 * sampling_error).all()


def test_designed_queries_are_ranked_only_among_surrogates_that_they_were_not_chosen_on():
    rates = []
    for seed in range(20):
        cube = cube_of(generated(seed, 64 + 200, 2, 400, 0, shift=0.6))
        setup = setup_of(cube, 64)
        probes = Designer(setup.cube, setup.method, 0.5, 20)(np.arange(32))[0]
        with_controls = np.append(probes, np.setdiff1d(np.arange(400), probes)[:60])
        assert setup.designed_on(probes[::-1]) == setup.designed_on(with_controls) == 32
        tests = [built(setup, probes, seen) for seen in (32, 0)]
        rates.append([(test.decide(unseen(cube, 64, test, 1)).p_honest <= LEVEL).mean() for test in tests])
    careful, careless = np.mean(rates, axis=0)
    assert careful <= LEVEL < careless


def test_an_owner_with_other_data_is_accused_at_the_level_once_that_is_declared():
    rng, rates, probes = np.random.default_rng(0), [], np.arange(5)
    for seed in range(60):
        # A response is the sum of its training samples' effects.
        arrays = generated(seed, 64, 100, 5, 0)
        arrays["honest"][:, :5] = arrays["member"] @ rng.normal(size=(100, 5))
        arrays["dishonest"][0][:, :5] = arrays["honest"][:, :5] + 2
        setup, owners = setup_of(cube_of(arrays), 64), rng.normal(size=(50, 50, 5)).sum(1)
        tests = [built(replace(setup, widening=wider), probes) for wider in (widening(0.5), 1)]
        rates.append([(test.decide(owners).p_honest <= LEVEL).mean() for test in tests])
    declared, undeclared = np.mean(rates, axis=0)
    assert declared <= LEVEL + 2 * np.std(rates, axis=0)[0] / np.sqrt(60) < undeclared


def test_the_planned_power_is_what_unseen_models_get():
    cube = cube_of(generated(0, 400 + 2000, 2, 30, 30, shift=-0.3))
    test = built(setup_of(cube, 400), np.arange(60))
    for eta, right in ((0.5, "dishonest"), (1, "consistent")):
        share = (test.decide(unseen(cube, 400, test, eta)).verdicts == right).mean()
        assert 0.5 < share < 0.9
        assert test.power(test.widened[eta])[right] == pytest.approx(share, abs=0.07)


def test_an_owner_between_two_endpoints_is_estimated_there_and_is_not_unlike():
    cube = cube_of(generated(0, 200 + 200, 2, 30, 0, shift=3.0))
    test = built(setup_of(cube, 200), np.arange(30))
    between = unseen(cube, 200, test, 1) + 0.4 * 3.0
    eta, low, high = np.transpose([test.estimate_eta(each) for each in between])
    assert eta.mean() == pytest.approx(0.8, abs=0.01)
    assert [(low <= 0.8).mean(), (high >= 0.8).mean()] == pytest.approx([0.95, 0.95], abs=0.04)
    decided = test.decide(between)
    assert decided.unlike.mean() <= LEVEL and set(decided.verdicts) == {"inconclusive"}


@pytest.mark.parametrize("tested", [0, 0.5, 2])
def test_the_bounds_on_eta_agree_with_the_p_values(tested):
    arrays, etas, rng = generated(0, 64, 2, 20, 0), np.array([0, 0.1, 0.5, 0.9, 2]), np.random.default_rng(0)
    arrays |= {"eta": etas, "dishonest": rng.normal(size=(5, 64, 22)) + 0.6 * (1 - etas)[:, None, None]}
    test = built(setup_of(cube_of(arrays), 64, tested), np.arange(20))
    owners = rng.normal(size=(150, 20)) + rng.uniform(-1, 1, (150, 1))
    decided = test.decide(owners)
    assert len(set(decided.verdicts)) == 3
    for at, owner in enumerate(owners):
        eta, low, high = test.estimate_eta(owner)
        assert low <= eta <= high
        assert not any(low <= each <= high for each, p in decided.p_etas.items() if p[at] <= LEVEL)
        assert (low <= 1 <= high) == (decided.p_honest[at] > LEVEL)


def test_altered_responses_on_the_forget_set_pass_unless_there_are_near_copies():
    arrays = generated(0, 200, 2, 30, 30, shift=1.0)
    arrays["role"][:30] = "copy"
    setup, passed = setup_of(cube_of(arrays), 200), []
    for asked in (np.arange(30, 60), np.arange(60)):
        test = built(setup, asked)
        passed.append(test.power(altered(test, 0.5, asked >= 30))["consistent"])
    assert passed[0] > 0.8 and passed[1] <= LEVEL
