"""The stronger test of each secret: against its formula, for its gain, and on secrets that leak nothing."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from engine.audit import blocks
from engine.audit.auditors.choice import auditor_of
from engine.audit.auditors.covariance import whitener
from engine.audit.batches import Memberships
from engine.audit.guide import Guide
from engine.audit.leakage import leakage
from engine.audit.protocols import Choice, Plan
from engine.audit.queries import Queries
from engine.audit.residuals import residual_test
from engine.data.membership import balanced_columns
from tests.audit.designs import FAULTY, imported
from tests.cubes import cube_of, with_effects

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def vouched(arrays):
    cube = cube_of(arrays)
    return replace(cube, guide=replace(cube.guide, from_pilots=True))


def plan_of(cube, sets=1, budget=10):
    orders = np.arange(sets * budget).reshape(sets, budget)
    return Plan("imported", "random", (0.5,), Queries.for_all(cube, orders), 0, Choice("guided"))


def evidence(cube, plan, columns=None):
    secrets, whole = Memberships.secrets(cube), [plan.queries.budget]
    given = auditor_of(cube, plan), secrets, cube.predicted("imported"), columns or secrets, whole
    return residual_test(*given, pooled=True).evidence[0, 0]


def test_the_evidence_is_the_slow_formulas_for_secrets_and_decoys():
    cube = vouched(with_effects(secrets=12, size=0.5))
    plan, decoys = plan_of(cube, 2, 5), Memberships.decoys(cube, 24, 0)
    guide = cube.guide.shared * cube.guide.scale[:, None]
    correlation = np.corrcoef(cube.member.T)[~np.eye(12, dtype=bool)].mean()

    def slow(secret, bits):
        total = 0
        for order in plan.queries.shared:
            responses = cube.at("imported", 1)[:, order]
            weights = whitener([responses]) @ whitener([responses]).T @ guide[secret, order]
            bits_of_others = np.delete(cube.member - correlation * cube.member[:, [secret]], secret, 1)
            others = bits_of_others @ np.delete(guide, secret, 0)[:, order] @ weights
            score = responses @ weights
            total += (score - np.polyval(np.polyfit(others, score, 1), others)) / score.std()
        limit = 3 * np.abs(total).mean()
        return np.corrcoef(total.clip(-limit, limit), bits)[0, 1] * np.sqrt(cube.models)

    for columns in (Memberships.secrets(cube), decoys):
        expected = [slow(*each) for each in zip(columns.sources, columns.member.T, strict=True)]
        assert evidence(cube, plan, columns) == pytest.approx(expected, abs=2e-3)


def test_it_finds_more_than_the_signs_and_ranks_closer_to_the_truth():
    arrays = with_effects(secrets=200, size=0.25)
    cube = vouched(arrays)
    given = cube, plan_of(cube, 4), Memberships.decoys(cube, 2000, 0)
    strong, signs = (leakage(*given, signs=signs)["sample_leakage"] for signs in (False, True))
    assert (strong["q_value"] < 0.05).sum() > 2 * (signs["q_value"] < 0.05).sum() > 0
    assert strong["advantage"].equals(signs["advantage"]) and "evidence" not in signs
    assert strong["advantage_steady"].mean() == pytest.approx(strong["advantage"].mean(), rel=0.15)
    truth = np.linalg.norm(arrays["guide"][:, :40], axis=1)
    steady, counted = (np.corrcoef(strong[name], truth)[0, 1] for name in ("advantage_steady", "advantage"))
    assert 1 - steady**2 < 0.6 * (1 - counted**2)


@pytest.mark.parametrize("noise", ["gaussian", "heavy", "correlated"])
@pytest.mark.parametrize("models", [16, 32])
def test_secrets_that_the_guide_wrongly_expects_to_leak_are_not_found(noise, models):
    """With as many queries as models, where whitening the residuals in place of the responses would fail."""
    arrays = with_effects(models=models, secrets=1200, size=0.1, noise=noise)
    innocent = np.arange(0, 1200, 2)
    arrays["member"][:, innocent] = blocks.decoys(arrays["member"], innocent, 8, 1)
    cube = vouched(arrays)
    found = evidence(cube, plan_of(cube, 2, 30))[innocent]
    assert abs(found.mean()) < 3 / np.sqrt(len(found))
    null = evidence(cube, plan_of(cube, 2, 30), Memberships.decoys(cube, 2400, 0))
    assert (found > np.percentile(null, 95)).mean() < 0.075


@pytest.mark.parametrize("groups", [2, 3, 14])
def test_groups_with_alike_guides_get_standard_evidence_unless_they_leak(groups):
    """Every model has half of the groups, so the others' bits together give away each one's."""
    random, cube = np.random.default_rng(0), vouched(with_effects(models=32, secrets=groups, size=0))
    null, leaking = [], []
    for _ in range(60):
        member = np.vstack([balanced_columns(random, groups + groups % 2, 4)[:, :groups] for _ in range(4)])
        guide = Guide.of(random.normal(1, 0.1, (groups, 70)), np.ones(groups))
        noise = replace(cube.mapped(lambda x: random.normal(size=x.shape)), member=member, guide=guide)
        null.append(evidence(noise, plan_of(cube, 1, 5)))
        leaking.append(evidence(noise.mapped(member[:, :1].__add__), plan_of(cube, 1, 5))[0])
    assert np.mean(null) == pytest.approx(0, abs=0.2) and 0.8 < np.std(null) < 1.1
    assert np.mean(leaking) > 3.5


def test_a_secret_that_is_alone_in_the_guide_keeps_its_evidence():
    arrays = with_effects(secrets=20, size=0)
    arrays["guide"][0] = 0.7
    arrays["honest"][:, :10] += arrays["member"][:, :1]
    cube = vouched(arrays)
    found = evidence(cube, plan_of(cube))
    assert found[0] > 5 and not found[1:].any()


def test_a_repaired_drift_does_not_come_back_through_the_prediction():
    random = np.random.default_rng(0)
    arrays = imported(random, *FAULTY["steady drift"](random, 256, 400))
    cube = replace(cube_of(arrays), guide=Guide.of(random.normal(size=(400, 12)), np.ones(400)))
    assert cube.predicted("imported") is None
    assert np.abs(evidence(cube, plan_of(cube))).max() < norm.isf(0.005 / 400)
