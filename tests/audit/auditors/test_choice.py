import io

import numpy as np
import pandas as pd
import pytest
from sklearn.covariance import ledoit_wolf_shrinkage

from engine.audit import blocks
from engine.audit.auditors.choice import candidates, leaks
from engine.audit.auditors.covariance import shrinkage, whitener
from engine.audit.batches import Memberships
from engine.audit.compliance import lowest_errors, mistakes
from engine.audit.queries import Queries
from engine.reading.defences import at_error
from engine.theory import transfer
from tests.cubes import LIGHT, cube_of, generated


def setting(arrays, budget):
    cube = cube_of(arrays)
    ends = [cube.at(cube.methods[0], eta) for eta in (1, 0.5)]
    return (
        cube,
        ends,
        Queries.for_all(cube, np.arange(budget)[None]),
        blocks.folds(np.arange(cube.models), cube.block),
    )


def leaked(cube, queries, folds):
    auditors = candidates(cube, cube.methods[0], queries, folds, "auto")
    return leaks(auditors, Memberships.secrets(cube), Memberships.decoys(cube, 1000, 0), [queries.budget])


def test_whitening_decorrelates_and_never_looks_ahead():
    rng = np.random.default_rng(0)
    answers = (rng.normal(size=(4000, 1)) + rng.normal(size=(4000, 6))) * np.arange(1, 7)
    mixing = whitener([answers[:2000], answers[2000:] + 9])
    assert np.cov((answers @ mixing).T) == pytest.approx(np.eye(6), abs=0.03)
    assert not np.tril(mixing, -1).any()


@pytest.mark.parametrize("shape", [(200, 1), (200, 8), (20, 50)])
def test_the_shrinkage_is_scikit_learns(shape):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(shape[0], 1)) + rng.standard_t(4, shape)
    expected = ledoit_wolf_shrinkage(rows, assume_centered=True)
    assert shrinkage(rows, rows.T @ rows / len(rows)) == pytest.approx(expected)


def test_the_covariance_auditor_sees_through_shared_noise_as_theory_says():
    arrays = generated(models=1024, secrets=100, noise="correlated", shift=0, planted=[1.5])
    arrays["dishonest"][0][:, 1] += 1.5
    cube, ends, queries, folds = setting(arrays, 10)
    distance = 1.5 * np.linalg.inv(0.64 + 0.36 * np.eye(10))[1, 1] ** 0.5
    best = lowest_errors(*ends, queries, folds).iloc[-1]
    assert best["error_auditor"] == "covariance"
    assert best["error"] == pytest.approx(transfer.error(distance), abs=0.04)
    assert best["error"] < mistakes(*ends, queries, folds).error[-1, 0] - 0.1
    assert leaked(cube, queries, folds).secrets[0, 0, 0] == pytest.approx(
        transfer.advantage(distance), abs=0.05
    )


def test_taking_the_better_auditor_finds_no_leak_where_there_is_none():
    found = []
    for seed in range(60):
        cube, _, queries, folds = setting(generated(seed, 32, 100, 20, 0, noise="correlated"), 20)
        found.append(leaked(cube, queries, folds).summary())
    rows = pd.concat(found)
    assert (rows["advantage_low"] > 0).sum() <= 4 and (rows["significant"] > 0).sum() <= 6


def test_constant_and_repeated_queries_do_no_harm():
    arrays = generated(models=64, secrets=10, shift=2)
    for name in ("honest", "dishonest"):
        arrays[name][..., 0], arrays[name][..., 2] = 7.3, arrays[name][..., 1]
    _, ends, queries, folds = setting(arrays, 6)
    curve = lowest_errors(*ends, queries, folds)["error"]
    assert curve[0] == 1 and curve[5] < 0.15


def test_defences_are_compared_at_exactly_the_error_asked_for():
    curve = pd.DataFrame(
        {"budget": [1, 10], "error": [0.6, 0.2], "advantage": [0.0, 0.4], "significant": [0, 9]}
    )
    curve = curve.assign(
        **dict.fromkeys(["advantage_low", "advantage_high", "advantage_p99", "decoy_p99"], 0.0)
    )
    curve = curve.assign(error_low=0, error_high=1, repeats=1)
    rows = pd.concat(
        [
            curve.assign(defence=name, label=name, error=curve["error"] + more)
            for name, more in (("none", 0), ("noise", 0.3))
        ]
    )
    table = at_error(rows, 0.3)
    assert table[["budget", "error", "advantage"]].to_numpy() == pytest.approx(
        np.array([[7.75, 0.3, 0.3], [10, 0.5, 0.4]])
    )
    assert table["reached"].tolist() == [True, False]
    # One query already beats this error, and nobody asks half of one.
    easy = at_error(rows.assign(advantage=0.4), 0.8).iloc[0]
    assert (easy["error"], easy["advantage"]) == pytest.approx((0.6, 0.4))


def test_more_responses_beside_the_samples_own_never_leak_less(command, tmp_path):
    np.savez(tmp_path / "few.npz", **generated(models=32, secrets=80, own=1.5))
    command("import", tmp_path / "few.npz", *LIGHT, "--set=audit.protocols=[target]")
    rows = pd.read_csv(io.StringIO(command("pareto", "few", "--format=csv").stdout))
    assert rows["advantage_diagonal"].iloc[-1] < 0.7 * rows["advantage_diagonal"].iloc[0]
    assert rows["advantage"].tolist() == pytest.approx([rows["advantage_diagonal"].iloc[0]] * 30)
