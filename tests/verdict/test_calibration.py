from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from engine.audit.greedy import Designer
from engine.verdict.plan import altered
from engine.verdict.ranking import decide, estimate_eta, power
from engine.verdict.setup import AuditSetup, widening
from tests.cubes import cube_of, generated

REFERENCE = Path(__file__).parents[1] / "reference" / "cifar10-salun" / "responses.npz"
LEVEL = 0.05


def setup_of(cube, models, eta=0.5):
    block = cube.block if models % cube.block == 0 else models
    first = replace(cube.mapped(lambda margins: margins[:models]), member=cube.member[:models], block=block)
    return AuditSetup(first, cube.methods[0], eta, LEVEL, None, None)


def unseen(cube, models, probes, eta):
    return cube.at(cube.methods[0], eta)[models:, probes].astype(float)


def test_the_eight_resnets_left_out_get_the_right_verdicts():
    cube = cube_of(dict(np.load(REFERENCE)))
    eta, probes = cube.etas[0], cube.probes.having("forget")[:30]
    ranking = setup_of(cube, 24, eta).ranking(probes, 0)
    honest, dishonest = (
        decide(ranking, unseen(cube, 24, probes, at), eta, LEVEL).verdicts for at in (1, eta)
    )
    assert (honest == "consistent").sum() + (dishonest == "dishonest").sum() >= 14
    assert "dishonest" not in honest and "consistent" not in dishonest


@pytest.mark.parametrize("noise", ["gaussian", "correlated", "heavy"])
@pytest.mark.parametrize(("models", "shift"), [(24, 0.0), (24, 0.3), (96, 0.3)])
def test_a_true_hypothesis_is_rejected_no_more_often_than_the_level(noise, models, shift):
    rates = []
    for seed in range(40):
        cube = cube_of(generated(seed, models + 200, 2, 30, 0, noise=noise, shift=shift))
        probes = np.arange(30)
        ranking = setup_of(cube, models).ranking(probes, 0)
        honest, dishonest = (decide(ranking, unseen(cube, models, probes, at), 0.5, LEVEL) for at in (1, 0.5))
        rates.append([(honest.p_honest <= LEVEL).mean(), (dishonest.p_etas[0.5] <= LEVEL).mean()])
    sampling_error = np.std(rates, axis=0) / np.sqrt(len(rates))
    assert (np.mean(rates, axis=0) <= LEVEL + 2 * sampling_error).all()


def test_designed_queries_are_ranked_only_among_surrogates_that_they_were_not_chosen_on():
    rates = []
    for seed in range(20):
        cube = cube_of(generated(seed, 64 + 200, 2, 400, 0, shift=0.6))
        setup = setup_of(cube, 64)
        probes = Designer(setup.cube, setup.method, 0.5, 20)(np.arange(32))[0]
        assert setup.designed_on(probes[::-1]) == 32
        rates.append(
            [
                (
                    decide(setup.ranking(probes, seen), unseen(cube, 64, probes, 1), 0.5, LEVEL).p_honest
                    <= LEVEL
                ).mean()
                for seen in (32, 0)
            ]
        )
    careful, careless = np.mean(rates, axis=0)
    assert careful <= LEVEL < careless


def test_an_owner_with_other_data_is_accused_at_the_level_once_that_is_declared():
    rng, rates, probes = np.random.default_rng(0), [], np.arange(5)
    for seed in range(150):
        # An answer is the sum of its training samples' effects.
        arrays = generated(seed, 64, 100, 5, 0)
        arrays["honest"][:, :5] = arrays["member"] @ rng.normal(size=(100, 5))
        arrays["dishonest"][0][:, :5] = arrays["honest"][:, :5] + 2
        setup, owners = setup_of(cube_of(arrays), 64), rng.normal(size=(50, 50, 5)).sum(1)
        rankings = [replace(setup, widening=wider).ranking(probes, 0) for wider in (widening(0.5), 1)]
        rates.append([(decide(ranking, owners, 0.5, LEVEL).p_honest <= LEVEL).mean() for ranking in rankings])
    declared, undeclared = np.mean(rates, axis=0)
    assert declared <= LEVEL + 2 * np.std(rates, axis=0)[0] / np.sqrt(150) < undeclared / 2


def test_the_planned_power_is_what_unseen_models_get():
    cube, probes = cube_of(generated(0, 400 + 2000, 2, 30, 0, shift=0.4)), np.arange(30)
    ranking = setup_of(cube, 400).ranking(probes, 0)
    caught = (decide(ranking, unseen(cube, 400, probes, 0.5), 0.5, LEVEL).verdicts == "dishonest").mean()
    assert 0.5 < caught < 0.9
    assert power(ranking, ranking.responses[0.5], 0.5, LEVEL)["dishonest"] == pytest.approx(caught, abs=0.07)


def test_an_owner_between_two_endpoints_is_estimated_there_and_is_not_strange():
    cube, probes = cube_of(generated(0, 200 + 400, 2, 30, 0, shift=3.0)), np.arange(30)
    ranking, between = setup_of(cube, 200).ranking(probes, 0), unseen(cube, 200, probes, 1) + 0.4 * 3.0
    eta, low, high = estimate_eta(ranking, between, LEVEL).T
    assert eta.mean() == pytest.approx(0.8, abs=0.01)
    assert ((low <= 0.8) & (high >= 0.8)).mean() == pytest.approx(0.95, abs=0.04)
    decided = decide(ranking, between, 0.5, LEVEL)
    assert not decided.unlike.any() and set(decided.verdicts) == {"inconclusive"}


def test_altered_answers_on_the_forget_set_pass_unless_there_are_near_copies():
    arrays = generated(0, 200, 2, 30, 30, shift=1.0)
    arrays["role"][:30] = "copy"
    setup, passed = setup_of(cube_of(arrays), 200), []
    for asked in (np.arange(30, 60), np.arange(60)):
        probes = asked[setup.deciding(asked)]
        ranking = setup.ranking(probes, 0)
        passed.append(power(ranking, altered(setup, ranking, probes, 0.5), 0.5, LEVEL)["consistent"])
    assert passed[0] > 0.9 and passed[1] <= LEVEL
