import io

import numpy as np
import pandas as pd
import pytest

from engine.audit.greedy import greedy
from engine.audit.rule import fit_rule
from tests.cubes import LIGHT, balanced, generated

TELLING = [3, 17, 42]


@pytest.fixture
def arrays():
    """A little signal in every query and much in three; every answer leaks."""
    made = generated(models=256, secrets=60, noise="paired", shift=0.4)
    made["dishonest"][0][:, TELLING] += 2.2
    return made


@pytest.fixture
def designed(command, tmp_path):
    def run(arrays, *options, name="study", code=0):
        np.savez(tmp_path / f"{name}.npz", **arrays)
        command("import", tmp_path / f"{name}.npz", "--name", name, *LIGHT)
        return command(
            "design", name, "--out", tmp_path / f"{name}.csv", "--format", "csv", *options, code=code
        )

    return run


def test_each_greedy_step_is_the_best_by_brute_force():
    rng = np.random.default_rng(0)
    honest, dishonest = rng.normal(size=(2, 50, 12)) @ rng.normal(size=(12, 12))
    dishonest += rng.normal(size=12)

    def separation(queries):
        rule = fit_rule(honest[:, queries], dishonest[:, queries])
        first, second = (rule.terms(group[:, queries]).sum(1) for group in (honest, dishonest))
        return (first.mean() - second.mean()) / np.hypot(first.std(), second.std())

    chosen = []
    for _ in range(6):
        chosen.append(max(set(range(12)) - set(chosen), key=lambda query: separation([*chosen, query])))
    assert greedy(honest, dishonest, 6).tolist() == chosen


def test_a_design_reaches_the_error_in_a_later_audit_and_leaks_less(arrays, designed, command, tmp_path):
    rows = pd.read_csv(io.StringIO(designed(arrays, "--max-error", 0.1).stdout), index_col="protocol")
    assert list(rows.index) == ["designed", "random", "forget", "strongest"]
    assert set(pd.read_csv(tmp_path / "study.csv")["sample"]) <= {f"q{probe}" for probe in TELLING}
    assert rows.loc["designed", "advantage"] < rows.loc["random", "advantage"] / 2
    assert rows.loc["random", "error"] <= rows.loc["designed", "error"] <= 0.1
    command(
        "import",
        tmp_path / "study.npz",
        "--name",
        "fixed",
        "--set",
        f"audit.queries={tmp_path / 'study.csv'}",
    )
    assert (
        pd.read_csv(io.StringIO(command("pareto", "fixed", "--format", "csv").stdout))["error"].iloc[-1]
        <= 0.1
    )


def test_a_later_audit_does_not_score_a_design_on_the_surrogates_that_chose_it(designed, command, tmp_path):
    weak = generated(models=64, secrets=40, validation=400, shift=0.25)
    judged = pd.read_csv(io.StringIO(designed(weak, "--max-error", 0.95).stdout), index_col="protocol")
    queries = pd.read_csv(tmp_path / "study.csv")
    queries[["sample"]].to_csv(tmp_path / "bare.csv", index=False)
    errors = {}
    for name in ("study", "bare"):
        listed = f"audit.queries={tmp_path / name}.csv"
        command("import", tmp_path / "study.npz", "--name", f"of-{name}", "--set", listed)
        errors[name] = pd.read_csv(io.StringIO(command("pareto", f"of-{name}", "--format", "csv").stdout))[
            "error"
        ].iloc[-1]
    assert errors["study"] >= judged.loc["designed", "error"]
    assert errors["study"] > errors["bare"] + 0.05


def test_the_queries_depend_on_neither_the_retained_set_nor_the_models_that_judge(arrays, designed, tmp_path):
    designed(arrays, "--max-error", 0.05, name="one")
    rng, other = np.random.default_rng(1), {name: array.copy() for name, array in arrays.items()}
    other["member"] = balanced(rng, 256, 60, block=2)
    other["sample_id"][70:] = other["secret_id"] = np.array([f"t{place}" for place in range(60)])
    # Answers about retained samples that would give the dishonest owner away at once.
    other["dishonest"][0][:, 70:] += 50
    other["dishonest"][0][128:, 5] += 50
    designed(other, "--max-error", 0.05, name="two")
    assert (tmp_path / "one.csv").read_text() == (tmp_path / "two.csv").read_text()


def test_an_error_out_of_reach_names_one_within_it(arrays, designed, tmp_path):
    refusal = designed(arrays, "--max-error", 0.01, "--budget", 1, code=2).stderr
    assert not (tmp_path / "study.csv").exists()
    designed(arrays, "--max-error", refusal.split("--max-error ")[1].split(",")[0], "--budget", 1)
    assert len(pd.read_csv(tmp_path / "study.csv")) == 1


def test_noise_alone_gives_no_design(designed):
    refusal = designed(generated(models=64, secrets=10, validation=400, shift=0), "--max-error", 0.6, code=2)
    assert "nothing was written" in refusal.stderr
