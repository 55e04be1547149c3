"""The guided auditor against its formula, on cubes with a known guide, and through import and export."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import norm

from engine.audit import blocks
from engine.audit.advantage import mean_advantages
from engine.audit.auditors import guided
from engine.audit.auditors.choice import candidates, transcript_leak
from engine.audit.auditors.covariance import whitener
from engine.audit.batches import Memberships
from engine.audit.defence.applying import released, restricted
from engine.audit.guide import Guide
from engine.audit.leakage import leakage
from engine.audit.protocols import Choice, Plan
from engine.audit.queries import Queries
from engine.audit.scoring import as_scored
from engine.errors import UserError
from engine.exchange.guide import guide_arrays
from engine.reading.tradeoff import pareto
from engine.store.reader import Results
from engine.study.audit import AuditSettings
from engine.study.defence import DefenceSettings
from tests.cubes import LIGHT, cube_of, generated, with_effects

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def vouched(arrays):
    cube = cube_of(arrays)
    return replace(cube, guide=replace(cube.guide, from_pilots=True))


def auditors(cube, queries, wanted="guided"):
    return candidates(cube, "imported", queries, blocks.folds(np.arange(cube.models), cube.block), wanted)


def scores(cube, queries, budgets):
    (auditor,) = auditors(cube, queries)
    found = auditor.scores(0, np.arange(len(queries.own)), None, budgets)
    return np.array([np.subtract(*each) if isinstance(each, tuple) else each.copy() for each in found])


def formula(responses, effects):
    mixing = whitener([responses])
    return (responses - responses.mean(0)) @ mixing @ mixing.T @ effects


def test_the_score_is_the_responses_times_the_inverse_covariance_times_the_guide():
    arrays = with_effects(secrets=5, noise="correlated")
    cube, order = cube_of(arrays), np.array([7, 2, 30, 11])
    expected = formula(arrays["honest"][:, order], arrays["guide"][:, order].T).T
    running = scores(cube, Queries.for_all(cube, order[None]), range(1, 5))
    assert running[-1] == pytest.approx(expected, abs=2e-3)
    assert running[2] == pytest.approx(scores(cube, Queries.for_all(cube, order[None]), [3])[0], abs=1e-5)


def test_queries_of_a_secrets_own_are_whitened_for_that_secret():
    arrays = with_effects(secrets=3, noise="correlated")
    own = np.array([[1, 2, 3], [9, 4, 1], [5, 6, 7]])
    (found,) = scores(cube_of(arrays), Queries(own, np.empty((1, 0), int)), [3])
    for secret, probes in enumerate(own):
        expected = formula(arrays["honest"][:, probes], arrays["guide"][secret, probes])
        assert found[secret] == pytest.approx(expected, abs=2e-3)


def test_shared_queries_cancel_the_noise_in_a_samples_own_response():
    cube = cube_of(with_effects(models=1024, secrets=20, noise="correlated", size=0, own=1.0))
    (auditor,) = auditors(cube, Queries(cube.secrets.probe[:, None], np.arange(9)[None]))
    distance = np.linalg.inv(0.64 + 0.36 * np.eye(10))[0, 0] ** 0.5
    found = mean_advantages(auditor, Memberships.secrets(cube)).mean()
    assert found == pytest.approx(2 * norm.cdf(distance / 2) - 1, abs=0.02)
    assert auditor.distances(np.arange(20)).mean() == pytest.approx(
        (1 / distance**2 + 0.25) ** -0.5, rel=0.05
    )


def test_a_long_list_is_whitened_in_runs_and_constant_queries_are_left_out(monkeypatch):
    arrays = with_effects(secrets=5)
    arrays["honest"][:, 6] = 3.3
    monkeypatch.setattr(guided, "MOST_QUERIES", 3)
    cube = cube_of(arrays)
    expected = sum(
        formula(arrays["honest"][:, run], arrays["guide"][:, run].T) for run in ([0, 1, 2], [3, 4, 5])
    )
    assert scores(cube, Queries.for_all(cube, np.arange(7)[None]), [7])[0] == pytest.approx(
        expected.T, abs=2e-3
    )


def test_auto_always_tries_the_papers_auditor_and_trusts_only_a_guide_from_pilots():
    def names(cube, wanted="auto", queries=5):
        return [each.name for each in auditors(cube, Queries.for_all(cube, np.arange(queries)[None]), wanted)]

    many, few = with_effects(secrets=100), with_effects(secrets=99)
    assert names(vouched(many)) == ["diagonal", "covariance", "guided"]
    assert names(cube_of(many)) == ["diagonal", "covariance"]
    assert names(vouched(few)) == ["diagonal", "guided"] and names(cube_of(few)) == ["diagonal"]
    assert names(cube_of(few), "covariance") == ["covariance"]
    assert names(cube_of(few), "covariance", 1) == ["diagonal"]
    with pytest.raises(UserError, match="has no guide"):
        names(cube_of(generated()), "guided")


def test_among_few_secrets_a_poor_guide_hides_nothing_and_the_choice_is_paid_for():
    arrays = with_effects(models=256, secrets=12)
    arrays["guide"] = np.random.default_rng(0).standard_normal(arrays["guide"].shape)
    auto, diagonal = (
        transcript_leak(
            vouched(arrays), "imported", np.arange(20), AuditSettings(auditor=name, decoys=1000), 0
        )
        for name in ("auto", "diagonal")
    )
    assert auto.auditor == ["diagonal"] and auto.secrets.mean() == diagonal.secrets.mean() > 0.05
    assert auto.q_values() == pytest.approx(np.minimum(2 * diagonal.q_values(), 1))


def test_predicted_ranks_samples_that_no_surrogate_varies_as_it_does_the_secrets():
    arrays = with_effects(models=256, secrets=100)
    guide = Guide.of(np.vstack([arrays["guide"], arrays["guide"][:2]]), np.ones(102), np.array(["a", "b"]))
    cube = replace(cube_of(arrays), guide=guide)
    plan = Plan("imported", "random", (0.5,), Queries.for_all(cube, np.arange(20)[None]), 0, Choice("guided"))
    tables = leakage(cube, plan, Memberships.decoys(cube, 1000, 0))
    rows = tables["sample_leakage"]
    assert rows["predicted"].mean() == pytest.approx(rows["advantage"].mean(), rel=1e-3)
    assert rows["predicted"].corr(rows["advantage"]) > 0.8
    assert tables["unvaried_leakage"]["predicted"].tolist() == pytest.approx(rows["predicted"][:2].tolist())


def test_the_guide_follows_the_responses_through_a_defence_or_the_posterior():
    arrays = with_effects(models=4096, secrets=2, size=0.01)
    arrays["honest"][:, 1] += 2
    cube, asked = cube_of(arrays), (np.arange(2), np.array([[0, 1]]))
    plain = cube.effects("imported")(*asked)
    labels = released(cube, DefenceSettings(labels_only=True), 1, 0).effects("imported")(*asked)
    assert (labels / plain)[0] == pytest.approx(2 * np.log(3) * norm.pdf([0, 2]), rel=0.2)
    posterior = as_scored(cube, AuditSettings(response="posterior")).effects("imported")(*asked)
    margins = arrays["honest"][:, :2]
    assert (posterior / plain)[0] == pytest.approx((expit(margins) * expit(-margins)).mean(0), rel=0.05)
    assert (
        restricted(cube, np.array([1, 5])).effects("imported")(asked[0], np.array([[0]])) == plain[:, 1:]
    ).all()


@pytest.fixture
def imported(command, tmp_path):
    def run(name, arrays, *options, code=0):
        np.savez(tmp_path / f"{name}.npz", **arrays)
        return command(
            "import", tmp_path / f"{name}.npz", *LIGHT, "--set", "audit.max_budget=8", *options, code=code
        )

    return run


def table(command, *arguments):
    return pd.read_csv(io.StringIO(command(*arguments, "--format", "csv").stdout), dtype={"sample": str})


def test_every_reading_uses_the_chosen_auditor_and_an_export_repeats_it(command, imported, results, tmp_path):
    arrays = with_effects(secrets=100)
    imported("auto", arrays | guide_arrays(vouched(arrays)))
    imported("paper", arrays, "--set", "audit.auditor=diagonal")
    for reading in (("pareto",), ("samples", "--budget", 3), ("samples",)):
        auto, paper = (table(command, reading[0], name, *reading[1:]) for name in ("auto", "paper"))
        auto, paper = (rows.sort_values("sample" if "sample" in rows else "budget") for rows in (auto, paper))
        assert set(auto["auditor"]) == {"guided"} and set(paper["auditor"]) == {"diagonal"}
        assert auto["advantage_diagonal"].tolist() == paper["advantage"].tolist()
        assert auto["advantage_in_sample"].tolist() == paper["advantage_in_sample"].tolist()
        assert auto["advantage"].mean() > 1.5 * paper["advantage"].mean()
    with Results(results / "auto.duckdb") as study:
        own = pareto(study, secret="s7")["advantage"].iloc[-1]
    assert own == pytest.approx(auto.set_index("sample").loc["s7", "advantage"], abs=1e-5)
    command("export", "auto", "--out", tmp_path / "again.npz")
    command("import", tmp_path / "again.npz")
    assert table(command, "samples", "again").equals(table(command, "samples", "auto"))
    designed = table(command, "design", "auto", "--max-error", 0.9, "--out", tmp_path / "queries.csv")
    assert set(designed["advantage_auditor"]) == {"guided"}


def test_a_guide_put_in_the_place_of_ours_is_used_only_on_request_and_with_a_warning(command, imported):
    arrays = generated(secrets=100)
    ours = guide_arrays(vouched(with_effects(secrets=100)))
    fitted = arrays | ours | {"guide": (arrays["member"].T - 0.5) @ arrays["honest"][:, :70]}
    assert "It was not used" in imported("auto", fitted).output
    assert (table(command, "samples", "auto")["q_value"] >= 0.05).all()
    assert "look leaked" in imported("asked", fitted, "--set", "audit.auditor=guided").output
    assert table(command, "samples", "asked")["advantage"].mean() > 0.1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"guide": np.ones((20, 90))}, "should have 70"),
        ({"guide": np.ones((19, 70))}, "has the shape"),
        ({"guide": np.full((20, 70), np.nan)}, "finite real numbers"),
        ({"guide_own": np.ones(20)}, "no 'guide'"),
    ],
)
def test_a_faulty_guide_is_refused(change, message):
    with pytest.raises(UserError, match=message):
        cube_of(generated(secrets=20) | change)


def test_without_own_effects_the_diagonal_auditor_takes_the_own_queries():
    cube = cube_of(generated(secrets=20) | {"guide": np.ones((20, 70))})
    assert auditors(cube, Queries(cube.secrets.probe[:, None], np.arange(3)[None]))[0].name == "diagonal"
