import math

import numpy as np
import pytest
from scipy.special import expit

from engine.audit import blocks
from engine.audit.advantage import mean_advantages
from engine.audit.auditors.diagonal import Diagonal
from engine.audit.batches import Memberships
from engine.audit.defence.applying import released
from engine.audit.defence.guarantees import advantage_bound, guarantee
from engine.audit.defence.outputs import output_noise, release
from engine.audit.protocols import itself
from engine.study.defence import DefenceSettings, OutputPrivacy
from engine.study.privacy import Spend
from engine.theory import transfer
from tests.cubes import cube_of, generated

PRIVATE = {"private": {"epsilon": 0.25, "delta": 1e-5}}
NONE = DefenceSettings()


def test_the_bound_is_its_formula():
    assert advantage_bound(Spend(1, 0.01)) == pytest.approx((math.e - 1 + 0.02) / (math.e + 1))
    assert advantage_bound(Spend(4000, 0.5)) == 1


@pytest.mark.parametrize(
    ("settings", "method", "epsilon"),
    [
        ({"train": PRIVATE}, "ga", 0.25),
        ({"train": PRIVATE, "unlearn": PRIVATE}, "ga", 0.25),
        ({"train": PRIVATE, "unlearn": PRIVATE}, "salun", 0.5),
        ({"train": PRIVATE}, "retrain", 0.5),
        ({"train": PRIVATE}, "salun", None),
        ({"train": PRIVATE}, "mine.py:ga", None),
        ({"unlearn": PRIVATE}, "ga", None),
        ({}, "ga", None),
    ],
)
def test_a_bound_is_given_only_where_every_step_that_reads_retained_data_is_private(
    settings, method, epsilon
):
    promise = guarantee(settings, method, "sample", NONE, 30)
    if epsilon is None:
        assert promise.bound is None and promise.statement.startswith("No guarantee")
    else:
        assert promise.bound == pytest.approx(math.tanh(epsilon), abs=1e-4)


@pytest.mark.parametrize("kind", ["group", "property"])
def test_groups_and_properties_get_no_bound(kind):
    assert (
        guarantee({"train": PRIVATE}, "ga", kind, DefenceSettings(private=OutputPrivacy()), 30).bound is None
    )


@pytest.mark.parametrize(
    "defence", [{"noise": 100.0}, {"decimals": 1}, {"labels_only": True}, {"allowed": "a.csv"}]
)
def test_the_other_defences_get_no_bound(defence):
    assert guarantee({}, "ga", "sample", DefenceSettings(**defence), 30).bound is None


@pytest.mark.parametrize("epsilon", [0.1, 1.0, 8.0])
def test_output_noise_spends_what_opacus_says(epsilon):
    from opacus.accountants.analysis.gdp import eps_from_mu

    sigma = output_noise(OutputPrivacy(epsilon=epsilon, clip=3.0), 30)
    assert eps_from_mu(mu=2 * 3 * math.sqrt(30) / sigma, delta=1e-5) == pytest.approx(epsilon, rel=1e-6)


@pytest.mark.parametrize("epsilon", [0.3, 1.0, 4.0])
def test_the_worst_possible_leak_stays_under_the_output_bound(epsilon):
    arrays = generated(models=256, secrets=100)
    arrays["honest"][:, 70:] = np.where(arrays["member"], 1000, -1000)
    defence = DefenceSettings(private=OutputPrivacy(epsilon=epsilon, delta=0.01))
    cube = released(cube_of(arrays), defence, 1, seed=0)
    folds = blocks.folds(np.arange(256), cube.block)
    measured = mean_advantages(
        Diagonal(cube.at(cube.methods[0], 1), itself(cube), folds), Memberships.secrets(cube)
    ).mean()
    assert measured <= guarantee({}, "ga", "sample", defence, 1).bound
    assert measured == pytest.approx(transfer.advantage(8 / output_noise(defence.private, 1)), abs=0.03)


def test_rounding_and_labels_keep_only_what_they_say():
    margins, rng = np.array([-30, -0.2, 0.3, 2.0, 6.0, 30], np.float32), np.random.default_rng(0)
    rounded = release(margins, DefenceSettings(decimals=2), 1, rng)
    assert (
        expit(rounded).round(2) == pytest.approx([0, 0.45, 0.57, 0.88, 1, 1]) and rounded[-1] == rounded[-2]
    )
    assert np.abs(labels := release(margins, DefenceSettings(labels_only=True), 1, rng)) == pytest.approx(
        labels[-1]
    )
    assert (np.sign(labels) == np.sign(margins)).all()
