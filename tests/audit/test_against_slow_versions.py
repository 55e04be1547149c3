"""The batched estimators against loops that do one secret, fold and query set at a time."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from engine.audit import blocks
from engine.audit.advantage import advantage
from engine.audit.auditors.diagonal import Diagonal
from engine.audit.batches import Memberships
from engine.audit.compliance import mistakes
from engine.audit.estimates import Responses, in_sample
from engine.audit.protocols import draw_orders, plans
from engine.audit.secret_detail import held_out_scores, roc
from engine.study.audit import AuditSettings
from tests.cubes import cube_of, generated

PROTOCOLS = ["random", "forget", "target", "neighbours", "strongest"]
BUDGETS = [1, 2, 5]


@pytest.fixture(scope="module")
def cube():
    arrays = generated(models=40, secrets=6, validation=12, planted=[2, 1], own=1.0)
    arrays["member"][:, 5] = np.random.default_rng(1).random(40) < 0.3
    cube = cube_of(arrays)
    neighbours = np.random.default_rng(2).permuted(np.tile(np.arange(12), (6, 1)), axis=1)
    return replace(cube, secrets=replace(cube.secrets, neighbours=neighbours))


def queries_of(cube, protocol):
    orders, _ = draw_orders(cube, AuditSettings(protocols=[protocol], max_budget=5, repeats=3), 0)
    return plans(cube, orders, 5)[0].queries


def asked(queries, secret, repeat, budget, models):
    return np.concatenate([queries.own[secret], queries.shared_for(models)[repeat]])[:budget]


def says_first(first, second, responses):
    variance = (first.var(0) * len(first) + second.var(0) * len(second)) / (len(first) + len(second) - 2)
    near = [((responses - group.mean(0)) ** 2 / variance).sum(1) for group in (first, second)]
    return near[0] < near[1]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_advantage_is_the_weighted_tpr_less_fpr_of_each_fold(cube, protocol):
    queries, honest = queries_of(cube, protocol), cube.at("imported", 1)
    folds = blocks.folds(np.arange(40), cube.block)
    fast = advantage(Diagonal(honest, queries, folds), Memberships.secrets(cube), BUDGETS)
    for (row, repeat, secret), value in np.ndenumerate(fast):
        gains, weights, member = [], [], cube.member[:, secret]
        for fit, test in folds:
            x = honest[:, asked(queries, secret, repeat, BUDGETS[row], fit)].astype(float)
            flagged = says_first(x[fit][member[fit]], x[fit][~member[fit]], x[test])
            inside, outside = flagged[member[test]], flagged[~member[test]]
            if len(inside) and len(outside):
                gains.append(inside.mean() - outside.mean())
                weights.append(len(inside) * len(outside) / len(test))
        assert value == pytest.approx(np.average(gains, weights=weights), abs=1e-6)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_error_counts_both_kinds_of_mistake_on_held_out_models(cube, protocol):
    queries, honest, dishonest = queries_of(cube, protocol), cube.at("imported", 1), cube.at("imported", 0.5)
    folds = blocks.folds(np.arange(40), cube.block)
    fast = mistakes(honest, dishonest, queries, folds)
    for budget in BUDGETS:
        for repeat in range(queries.repeats):
            passed, accused = [], []
            for secret in range(6):
                for fit, test in folds:
                    probes = asked(queries, secret, repeat, budget, fit)
                    h, d = honest[:, probes].astype(float), dishonest[:, probes].astype(float)
                    passed += list(says_first(h[fit], d[fit], d[test]))
                    accused += list(~says_first(h[fit], d[fit], h[test]))
            assert fast.alpha[budget - 1, repeat].mean() == pytest.approx(np.mean(passed))
            assert fast.alpha_prime[budget - 1, repeat].mean() == pytest.approx(np.mean(accused))


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_in_sample_estimates_follow_equations_54_to_57(cube, protocol):
    queries, honest, dishonest = queries_of(cube, protocol), cube.at("imported", 1), cube.at("imported", 0.5)
    both = [Responses(each, queries, np.arange(40)) for each in (honest, dishonest)]
    fast = in_sample(*(each.moments(Memberships.secrets(cube)) for each in both), both[0].orders, BUDGETS)
    for place in np.ndindex(fast["gamma"].shape):
        row, repeat, secret = place
        probes, member = asked(queries, secret, repeat, BUDGETS[row], np.arange(40)), cube.member[:, secret]
        cells = [
            x[:, probes][group].astype(float) for x in (honest, dishonest) for group in (member, ~member)
        ]
        hm, hn, dm, dn = (cell.mean(0) for cell in cells)
        sd = np.sqrt(sum(cell.var(0) * len(cell) for cell in cells) / (2 * 40 - 4))
        raw_c, raw_p = (hm - dm + hn - dn) / 2, (hm - hn + dm - dn) / 2
        c, p = raw_c / sd, raw_p / sd
        gamma, error = abs(p @ c) / (c @ c), 2 * norm.sf(np.linalg.norm(c) / 2)
        across = p - (p @ c) / (c @ c) * c
        slow = {
            "error_in_sample": error,
            "advantage_in_sample": 2 * norm.cdf(np.linalg.norm(p) / 2) - 1,
            "gamma": gamma,
            "gamma_raw": abs(raw_p @ raw_c) / (raw_c @ raw_c),
            "r_perp": across @ across / (p @ p),
            "bound": 2 * norm.cdf(gamma * norm.isf(error / 2)) - 1,
        }
        assert {name: values[place] for name, values in fast.items()} == pytest.approx(
            slow, rel=1e-4, abs=1e-5
        )


def test_one_secrets_scores_give_the_batched_advantage():
    cube = cube_of(generated(secrets=3, planted=[2], validation=8))
    queries, honest, member = queries_of(cube, "target"), cube.at("imported", 1), cube.member[:, 0]
    auditor = Diagonal(honest, queries, blocks.folds(np.arange(64), 8))
    flagged = held_out_scores(auditor, member) > 0
    batched = advantage(auditor, Memberships.secrets(cube), [5])
    assert flagged[member].mean(0) - flagged[~member].mean(0) == pytest.approx(batched[0, :, 0])


def test_roc_counts_members_above_each_non_member():
    curve = roc(np.array([[4.0], [2.0], [3.0], [1.0]]), np.array([True, True, False, False]))
    assert curve.to_numpy().tolist() == [[0, 0.5], [0.5, 1], [1, 1]]
