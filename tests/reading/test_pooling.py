"""Several seeds: `run --seeds`, and their pooled comparison as a table, LaTeX and figures."""

import io

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats

import unlearn_audit
from pipelines.main import cli
from tests.kinds.surrogates.studies import TINY

NAMES = ["t-seed0", "t-seed1", "t-seed5"]
METHODS = {"unlearn.methods": ["ga", "retrain"]}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("seeds")
    options = ["--name", "t", "--set", "unlearn.methods=[ga,retrain]", "--results", str(folder)]
    outcome = CliRunner().invoke(cli, ["run", str(TINY), "--seeds", "0, 1", *options], catch_exceptions=False)
    assert "compare t-seed0 t-seed1`" in outcome.output
    (last,) = unlearn_audit.run(TINY, METHODS, seeds=[5], name="t", results=folder, progress=False)
    with last:
        assert (last.name, last.settings["seed"]) == ("t-seed5", 5)
    return folder


def table(outcome):
    return pd.read_csv(io.StringIO(outcome.stdout), index_col="method")


def test_the_pooled_figures_are_plain_means_with_students_intervals(command, results):
    alone = [command("compare", name, "--format", "csv") for name in NAMES]
    together = command("compare", *NAMES, "--format", "csv")
    assert "only one study" in alone[0].stderr and "mean over 3 seeds" in together.stderr
    assert "Warning" not in together.stderr
    pooled = table(together)
    assert list(pooled) == list(table(alone[0])) and set(pooled["studies"]) == {3}
    for name in ("validation_accuracy", "forget_advantage", "seconds"):
        values = [table(each).loc["ga", name] for each in alone]
        assert pooled.loc["ga", name] == pytest.approx(np.mean(values))
        if name != "seconds":
            ends = np.clip(stats.ttest_1samp(values, 0).confidence_interval(), -1, 1)
            assert pooled.loc["ga", [f"{name}_low", f"{name}_high"]].tolist() == pytest.approx(ends)
    assert (pooled["retrain_seconds"] == pooled.loc["retrain", "seconds"]).all()
    own = unlearn_audit.compare(NAMES, results=results)
    assert own["error"].tolist() == pytest.approx(pooled["error"].tolist(), nan_ok=True)
    assert "Time for one model" in command("compare", *NAMES).stdout


def test_studies_that_are_not_just_other_seeds(command):
    assert "same settings and seed" in command("compare", NAMES[0], NAMES[0], code=2).stderr
    command("run", TINY, "--name", "other", "--set", "seed=9")
    said = command("compare", NAMES[0], "other").stdout
    assert "differ in unlearn.methods" in said and "some study lacks them: retrain" in said


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["0,0"], "different seeds"),
        (["0-2"], "whole numbers"),
        (["0", "--set", "seed=1"], "Give one of them"),
    ],
)
def test_wrong_seeds(command, options, message):
    assert message in command("run", TINY, "--seeds", *options, code=2).stderr


def test_latex_keeps_a_methods_name_as_text(command, results):
    rows = unlearn_audit.compare(*NAMES, results=results)
    printed = command("compare", *NAMES, "--format", "latex").stdout
    assert printed == unlearn_audit.to_latex(rows) and f"${rows['error'].iloc[1]:.3f}$" in printed
    hostile = unlearn_audit.to_latex(rows.assign(method="[a_b] & \\input{x}%\n"))
    assert "\n{[}a\\_b] \\& \\textbackslash{}input\\{x\\}\\%  & $" in hostile
    assert (
        len({line.replace("\\&", "").count("&") for line in hostile.splitlines() if line.endswith("\\\\")})
        == 1
    )


def test_the_pooled_comparison_is_drawn_with_its_data(command, results, tmp_path):
    command("figures", *NAMES, "--out", tmp_path, "--format", "svg")
    drawn = pd.read_csv(tmp_path / "methods-retained.csv")
    rows = unlearn_audit.compare(NAMES, results=results)
    assert drawn["high"].tolist() == pytest.approx(rows["retained_advantage_high"].tolist())
    assert (tmp_path / "methods-forget.svg").is_file()


def test_a_method_that_fails_at_one_seed_is_said_to(command):
    for seed, strength in ((3, 0.05), (4, 1e-9)):
        command("run", TINY, "--name", f"w{seed}", f"--set=seed={seed}", f"--set=unlearn.strength={strength}")
    assert "In w4: ga did nothing" in " ".join(command("compare", "w3", "w4").stdout.split())
