"""No signal must give nothing, and a planted one must give its closed form."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from engine.audit.advantage import mean_advantages
from engine.audit.auditors.choice import AUDITORS, auditor_of, try_auditors, with_choice
from engine.audit.batches import Memberships
from engine.audit.curves import curves
from engine.audit.guide import Guide
from engine.audit.leakage import leakage
from engine.audit.protocols import Choice, draw_orders, plans
from engine.audit.significance import p_values, q_values, ratio_q_values
from engine.study.audit import AuditSettings
from tests.cubes import balanced, cube_of, generated


def plan_of(cube, protocol="random", budget=10, repeats=3):
    orders, _ = draw_orders(cube, AuditSettings(protocols=[protocol], max_budget=budget, repeats=repeats), 0)
    return plans(cube, orders, budget)[0]


def signal_free(seed, noise, block, secrets, guide):
    arrays, rng = (
        generated(seed, secrets=secrets, noise=noise, block=block),
        np.random.default_rng(100 + seed),
    )
    # The secrets are drawn again, so that the responses have their structure but not their signal.
    arrays["member"] = balanced(rng, 64, secrets, block)
    shape = {"random": (secrets, 71), "shared": (1, 71), "constant": (1, 1)}[guide]
    effects = np.broadcast_to(rng.normal(size=shape), (secrets, 71))
    return replace(cube_of(arrays), guide=Guide.of(effects[:, 1:], effects[:, 0]))


@pytest.mark.parametrize(
    ("auditor", "guide"),
    [*((name, "random") for name in (*AUDITORS, "auto")), ("guided", "shared"), ("guided", "constant")],
)
@pytest.mark.parametrize(
    ("noise", "block", "protocol"),
    [
        ("gaussian", 8, "random"),
        ("gaussian", 64, "random"),
        ("gaussian", 8, "target"),
        ("heavy", 8, "random"),
        ("correlated", 8, "random"),
        ("paired", 2, "random"),
    ],
)
def test_no_signal_gives_no_advantage_and_no_discoveries(noise, block, protocol, auditor, guide):
    means, small, clean = [], [], 0
    seeds = 30 if auditor == "guided" else 10  # It fits nothing, so it can afford a sharper test.
    for seed in range(seeds):
        cube = signal_free(seed, noise, block, 500, guide)
        assert cube.block == block
        plan = plan_of(cube, protocol)
        if auditor == "auto":
            plan = with_choice(plan, try_auditors(cube, [plan], auditor))
        scorer = auditor_of(cube, plan if auditor == "auto" else replace(plan, auditor=Choice(auditor)))
        real = mean_advantages(scorer, Memberships.secrets(cube))
        null = mean_advantages(scorer, Memberships.decoys(cube, 10_000, seed))
        means.append(real.mean())
        # Advantages are discrete, and a rank is only uniform once its ties are broken at random.
        jitter = np.random.default_rng(seed).uniform
        untied = (each + jitter(0, 1e-3, len(each)) for each in (real, null))
        small.append(np.mean(p_values(*untied) < 0.05))
        clean += q_values(real, null).min() >= 0.05
    assert abs(np.mean(means)) < 0.01
    assert 0.035 < np.mean(small) < 0.065
    assert clean >= 0.9 * seeds


def test_decoys_shuffled_across_complementary_pairs_would_understate_the_floor():
    arrays = generated(secrets=500, noise="paired", block=2)
    arrays["member"] = balanced(np.random.default_rng(1), 64, 500, 2)
    cube = cube_of(arrays)

    def last(cube):
        return curves(
            cube, plan_of(cube), cube.secrets.tracked, Memberships.decoys(cube, 1000, 0)
        ).tradeoff.iloc[-1]

    right, wrong = last(cube), last(replace(cube, block=64))
    assert right["advantage_in_sample"] == pytest.approx(right["noise_floor"], abs=0.01)
    assert wrong["advantage_in_sample"] > wrong["noise_floor"] + 0.05


def test_no_signal_gives_the_papers_floor_and_a_signal_of_zero():
    cube = cube_of(generated(models=32, secrets=2000))
    plan = plan_of(cube, budget=30)
    row = curves(cube, plan, cube.secrets.tracked, Memberships.decoys(cube, 1000, 0)).tradeoff.iloc[-1]
    assert row["advantage_in_sample"] == pytest.approx(row["noise_floor"], abs=0.005)
    assert row["r_perp"] == pytest.approx(1 - 1 / 30, abs=0.01)
    assert row["signal_low"] < 0 < row["signal_high"] < 0.15
    assert row["advantage_low"] < 0 < row["advantage_high"]
    assert row["trial_advantage"] == pytest.approx(2 * norm.cdf(np.sqrt(30 / 32)) - 1, abs=0.05)


@pytest.fixture(scope="module")
def planted():
    sizes = np.linspace(1, 3, 10)
    cube = cube_of(generated(models=256, secrets=500, validation=10, planted=sizes))
    return (
        sizes,
        cube,
        leakage(cube, plan_of(cube, repeats=1), Memberships.decoys(cube, 10_000, 0))["sample_leakage"],
    )


def test_a_planted_signal_gives_the_closed_form(planted):
    sizes, _, rows = planted
    closed = 2 * norm.cdf(sizes / 2) - 1
    assert np.abs(rows["advantage"][:10] - closed).mean() < 0.08
    assert rows["signal"][:10].mean() == pytest.approx(np.mean(sizes**2), rel=0.15)


def test_the_planted_samples_are_found_and_few_others(planted):
    _, _, rows = planted
    assert (rows["q_value"][:10] < 0.05).all()
    assert (rows["q_value"][10:] < 0.05).sum() <= 2


def test_intervals_cover_zero_for_about_95_percent_of_innocent_samples(planted):
    innocent = planted[2][10:]
    assert 0.92 < ((innocent["advantage_low"] < 0) & (innocent["advantage_high"] > 0)).mean() < 0.98


def test_error_follows_equation_16_and_its_interval_covers_it():
    covered = []
    for seed in range(10):
        cube = cube_of(generated(seed, models=512, secrets=2, shift=0.8))
        rows = curves(cube, plan_of(cube, budget=9), cube.secrets.tracked, None).tradeoff
        closed = 2 * norm.sf(0.8 * np.sqrt(rows["budget"]) / 2)
        assert rows["error"].to_numpy() == pytest.approx(closed, abs=0.07)
        covered += list((rows["error_low"] < closed) & (closed < rows["error_high"]))
    assert np.mean(covered) > 0.9


def test_strongest_queries_are_not_flattered_by_their_own_choice():
    cube = cube_of(generated(secrets=2, validation=2000, shift=0))
    row = curves(cube, plan_of(cube, "strongest", 20), cube.secrets.tracked, None).tradeoff.iloc[-1]
    assert row["error"] > 0.8
    assert row["trial_error"] < 0.4


@pytest.mark.parametrize("tail", ["normal", "exponential", "chisquare"])
def test_p_values_stay_calibrated_beyond_the_last_decoy(tail):
    rng = np.random.default_rng(0)
    draw = {"normal": rng.standard_normal, "exponential": rng.standard_exponential}.get(
        tail, lambda size: rng.chisquare(4, size)
    )
    tiny = [np.mean(p_values(draw(50_000), draw(1000)) < 1e-4) for _ in range(100)]
    assert np.mean(tiny) < 1.25e-4


def test_a_lone_leak_is_found_among_many_more_secrets_than_decoys():
    rng = np.random.default_rng(0)
    values = np.append(rng.standard_normal(196_000), 9)
    assert np.flatnonzero(q_values(values, rng.standard_normal(10_000)) < 0.05).tolist() == [196_000]


def test_ratios_with_power_law_tails_are_not_called_significant():
    rng = np.random.default_rng(0)
    found = [
        (ratio_q_values(abs(rng.standard_cauchy(20_000)), abs(rng.standard_cauchy(2000))) < 0.05).any()
        for _ in range(40)
    ]
    assert np.mean(found) <= 0.1
