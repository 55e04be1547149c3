import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from engine.kinds.convex.preparation import prepare
from engine.store.reader import Results
from engine.study.convex import ConvexStudy

REFERENCE = Path(__file__).parents[2] / "reference" / "convex"
SMALL = (
    "forget.sizes=[]",
    "audit.trials=100",
    "audit.repeats=2",
    "audit.budgets=[5, 20]",
    "audit.sigmas=[0.02]",
)
FEW = ("data.per_class=10", "forget.size=4", 'unlearn.methods=["certified"]')


@pytest.fixture
def run(command):
    def launch(*overrides, name="s", code=0, base=SMALL):
        sets = [part for override in (*base, *overrides) for part in ("--set", override)]
        return command("run", "convex", "--name", name, *sets, code=code)

    return launch


@pytest.fixture
def read(command):
    def frame(*arguments):
        printed = command(*arguments, "--format", "csv").stdout
        return pd.read_csv(io.StringIO(printed))

    return frame


def points(folder, text, name="points.csv"):
    (folder / name).write_text(text)
    return folder / name


def test_the_reference_agrees_in_every_column(run, read, results):
    files = f"data.source={REFERENCE / 'train.csv'}", f"audit.queries={REFERENCE / 'queries.csv'}"
    run(*files, "unlearn.etas=[0.5]", 'unlearn.methods=["influence", "newton"]')
    names = {
        "row": "sample",
        "beta": "advantage",
        "beta_bound_eq13": "bound",
        "beta_bound_eq14": "bound_linear",
    }
    expected = pd.read_csv(REFERENCE / "expected_targets.csv").rename(columns=names)
    rows = read("samples", "s")
    assert rows["advantage"].is_monotonic_decreasing
    assert rows.sort_values("sample")[expected.columns].to_numpy() == pytest.approx(
        expected.to_numpy(), abs=1e-9
    )
    assert rows["gamma"].corr(rows["lambda_conv"]) > 0.95
    assert (rows["certificate"] == "vacuous").all()
    assert (rows["certificate_tight"] == "positive").sum() == 73

    figures = json.loads((REFERENCE / "expected.json").read_text())
    (point,) = read("pareto", "s", "--method", "influence").itertuples()
    assert (point.budget, point.error, point.c_norm) == pytest.approx(
        (100, figures["compliance_error"], figures["c_norm"]), abs=1e-9
    )
    with Results(results / "s.duckdb") as study:
        assert study.table("endpoints", eta=0.0)["weights_norm"].tolist() == pytest.approx(
            [figures["theta_norm"]] * 2
        )
        for row in study.table("endpoints", eta=1.0).itertuples():
            assert row.step_norm == pytest.approx(figures[f"{row.method}_step_norm"], abs=1e-9)
            assert row.retraining_gap == pytest.approx(
                figures[f"{row.method}_step_error_vs_retraining"], abs=1e-9
            )


def test_the_preset_confirms_figures_2_and_3(run, read):
    run(base=())
    mean, top = read("pareto", "s"), read("samples", "s").iloc[0]
    assert len(mean) == 3 * 3 * 4 * 13
    assert (mean["sigma"].min(), mean["sigma"].max()) == (0.005, 0.5)
    for grid in (mean, read("pareto", "s", "--secret", top["sample"])):
        for name in ("error", "advantage"):
            assert ((grid[f"trial_{name}"] - grid[name]).abs() <= 4 * grid[f"trial_{name}_se"]).all()
    long = mean[(mean["budget"] == 500) & mean["error"].between(0.1, 0.8)]
    assert (long["fitted_error"] > long["trial_error"]).all()

    # Ten times the queries under √10 times the noise is nearly the same audit.
    few, many = (
        read("pareto", "s", "--eta", 0.1, "--budget", t, "--sigma", 0.003 * t**0.5) for t in (200, 2000)
    )
    assert few["advantage"].tolist() == pytest.approx(many["advantage"].tolist(), rel=0.15)

    targets = read("alignment", "s", "--over", "target")
    assert targets["gamma"].corr(targets["lambda_conv"]) > 0.95
    over_eta = read("alignment", "s", "--over", "eta")
    assert np.ptp(over_eta["lambda_conv"] * (1 - over_eta["eta"])) < 1e-12
    assert read("alignment", "s", "--over", "queries")["gamma"].nunique() == 50
    by_size = read("alignment", "s", "--over", "forget").groupby("forget_size")["gamma_p90"].mean()
    assert by_size.iloc[-1] < by_size.iloc[0] / 3


def test_a_view_computed_on_demand_equals_one_that_was_run(run, read):
    run(*FEW)
    run(*FEW, "unlearn.etas=[1.3]", "audit.budgets=[7]", "audit.sigmas=[0.033]", name="direct")
    view = ("--method", "certified", "--eta", 1.3, "--budget", 7, "--sigma", 0.033)
    for arguments in (["samples"], ["pareto"], ["alignment", "--over", "queries"]):
        found, stored = (read(arguments[0], name, *arguments[1:], *view) for name in ("s", "direct"))
        pd.testing.assert_frame_equal(found, stored[found.columns], rtol=1e-9, check_dtype=False)


def test_one_secrets_curve_is_its_row_of_samples(run, read):
    run(*FEW)
    row = read("samples", "s", "--method", "certified", "--eta", 0.9, "--budget", 5).iloc[3]
    (point,) = read(
        "pareto", "s", "--method", "certified", "--eta", 0.9, "--budget", 5, "--secret", row["sample"]
    ).itertuples()
    assert (point.advantage, point.bound, point.error) == pytest.approx(
        tuple(row[["advantage", "bound", "error"]])
    )


def test_exposure_is_the_advantage_of_querying_the_sample_alone(run, read, tmp_path):
    run(*FEW)
    row = read("samples", "s").iloc[0]
    listed = points(tmp_path, f"sample\n{row['sample']}\n")
    run(*FEW, f"audit.queries={listed}", name="alone")
    assert read("samples", "alone").set_index("sample").loc[row["sample"], "advantage"] == pytest.approx(
        row["exposure"]
    )


@pytest.mark.parametrize(
    ("override", "reason"),
    [
        ("unlearn.etas=[1]", "the owner is honest"),
        ("forget.size=0", "forget set is empty"),
        ("far", "to rounding"),
    ],
)
def test_without_a_compliance_signal_gamma_is_null_with_its_reason(
    run, read, command, tmp_path, override, reason
):
    if override == "far":
        override = "audit.queries=" + str(points(tmp_path, "x1,x2,label\n900,900,0\n"))
    printed = run(*FEW, override).output
    assert reason in " ".join(printed.split())
    assert "nan" not in printed.lower()
    rows = read("samples", "s")
    assert rows[["gamma", "bound", "lambda_conv"]].isna().all(axis=None)
    assert rows["advantage"].notna().all()
    assert (rows["certificate_tight"] == "vacuous").all()
    assert (read("pareto", "s")[["error", "trial_error"]] == 1).all(axis=None)
    for arguments in (["samples", "s"], ["pareto", "s"], ["alignment", "s", "--over", "eta"]):
        assert "nan" not in command(*arguments).output.lower()


def test_separable_points_and_a_class_of_one_give_finite_results(run, read, tmp_path):
    lines = [
        f"{side * (2 + i / 10)},{i % 3},{name}" for i in range(12) for side, name in ((-1, "cat"), (1, "dog"))
    ]
    source = points(tmp_path, "\n".join(["x1,x2,label", *lines, "0,9,owl"]))
    assert "Only one sample has the label 'owl'" in " ".join(
        run(f"data.source={source}", "forget.size=4").output.split()
    )
    rows = read("samples", "s", "--by", "exposure")
    assert np.isfinite(rows.select_dtypes("number")).all(axis=None)
    assert (rows["sample"].iloc[0], rows["label"].iloc[0]) == (24, "owl")


def test_any_table_is_encoded_and_keeps_its_ids(run, read):
    source = Path(__file__).parents[3] / "docs" / "examples" / "loans.csv"
    table = f"data.source={source}", "data.label=repaid", "data.id=customer_id", "data.drop=household"
    printed = run(
        *table, "audit.max_targets=20", "audit.budgets=[500]", 'audit.protocols=["random", "forget"]'
    ).output
    assert "Only 20 of 288 retained samples" in " ".join(printed.split())
    assert read("samples", "s")["sample"].isin(pd.read_csv(source)["customer_id"]).tolist() == [True] * 20
    assert set(read("pareto", "s")[["protocol", "budget"]].itertuples(index=False)) == {
        ("random", 80),
        ("forget", 32),
    }


def test_listed_samples_are_forgotten_or_excluded(run, read, tmp_path):
    forget, exclude = (
        points(tmp_path, "3\n17\n", "forget.csv"),
        points(tmp_path, "sample\n5\n", "exclude.csv"),
    )
    run(*FEW, f"forget.select={forget}", f"data.exclude={exclude}")
    assert set(read("samples", "s")["sample"]) == set(range(40)) - {3, 17, 5}
    run(*FEW, "forget.select=class:2", name="classwise")
    assert read("samples", "classwise")["label"].value_counts().to_dict() == {0: 10, 1: 10, 2: 6, 3: 10}


@pytest.mark.parametrize(("column", "plane"), [("note", True), ("x3", False)])
def test_a_further_column_is_left_out_with_a_warning_unless_it_is_a_coordinate(tmp_path, column, plane):
    lines = [f"{i % 7},{i % 5},{i % 2},{i % 3}" for i in range(30)]
    source = points(tmp_path, "\n".join([f"x1,x2,label,{column}", *lines]))
    prepared = prepare(ConvexStudy.model_validate({"data": {"source": str(source)}, "forget": {"size": 2}}))
    assert prepared.problem.space.plane == plane
    assert any(f"leaving out '{column}'" in warning for warning in prepared.warnings) == plane


def test_a_sigma_column_sets_the_noise(run, read, tmp_path):
    queries = points(tmp_path, "x1,x2,label,sigma\n0.1,1,0,0.004\n-1,0.2,2,0.004\n")
    run(*FEW, f"audit.queries={queries}", base=SMALL[:3])
    assert set(read("pareto", "s")[["protocol", "budget", "sigma"]].itertuples(index=False)) == {
        ("fixed", 2, 0.004)
    }


def test_a_certificate_of_removal_is_claimed_only_where_the_theorem_holds(run, found):
    def said(*overrides, name):
        run("data.per_class=30", "forget.size=2", 'unlearn.methods=["certified"]', *overrides, name=name)
        return found(name)

    assert "no certificate is claimed" in said("unlearn.epsilon=100", name="softmax")
    assert "(1, 0.0001)-certified" in said("model.loss=one_vs_rest", name="covered")
    assert "retrained instead" in said("unlearn.noise=0", name="spent")


def test_without_previews_no_feature_label_or_weight_is_stored(run, read, command, results):
    run(*FEW, "store.previews=false")
    with Results(results / "s.duckdb") as study:
        assert not {"inputs", "weights", "classes"} & set(study.columns)
        assert study.columns["samples"] == ("sample", "role", "label")
        assert all("[not stored]" in note for note in study.record.notes if "classes" in note)
    assert read("samples", "s", "--sigma", 0.3)["label"].isna().all()
    assert "store.previews = true" in command("samples", "s", "--eta", 0.2, code=2).output


@pytest.mark.parametrize(
    ("key", "text", "message"),
    [
        ("data.source", "x1,x2,label\n1,2,a\n2,oops,b\n", "line 3"),
        ("data.source", "x1,x2,label\n1,2,a\n2,3,a\n", "two or more"),
        ("data.source", "x1,x2,label,forget\n1,2,a,1\n2,3,b,1\n3,4,a,0\n", "at least 2 must be retained"),
        ("data.source", "x1,x2,label,forget\n1,2,a,2\n2,3,b,0\n", "Write 1 for D_u"),
        ("data.source", "x1,x2,label\n1e200,2,a\n2,3,b\n", "Scale the points"),
        ("audit.queries", "x1,x2,label\n1,2,7\n", "is not a class"),
        ("audit.queries", "x1,label\n1,2\n", "'x2'"),
        ("audit.queries", "x1,x2,label,sigma\n1,2,0,0.1\n1,2,0,0.2\n", "share one noise"),
        ("forget.select", "sample\n999\n", "is not a sample"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(run, tmp_path, results, key, text, message):
    assert message in " ".join(run(*FEW, f"{key}={points(tmp_path, text)}", code=2).output.split())
    assert not list(results.glob("*.duckdb"))


def test_an_impossible_view_is_refused(run, command):
    run(*FEW)
    for option, value in (
        ("--sigma", 0),
        ("--sigma", "nan"),
        ("--eta", -1),
        ("--budget", 0),
        ("--budget", 10**6),
    ):
        for reading in ("samples", "pareto"):
            assert "Choose" in command(reading, "s", option, value, code=2).output
    assert "cannot be ranked" in command("samples", "s", "--by", "certificate", code=2).output
    assert "no training sample has it" in command("pareto", "s", "--secret", "nobody", code=2).output


def test_a_convex_study_never_imports_torch(tmp_path):
    sets = [part for override in (*SMALL, *FEW) for part in ("--set", override)]
    script = "import sys; from pipelines.main import cli; cli(standalone_mode=False); "
    script += "assert 'torch' not in sys.modules"
    command = [sys.executable, "-c", script, "run", "convex", "--results", tmp_path, *sets]
    subprocess.run(command, cwd=Path(__file__).parents[3], check=True, capture_output=True)
    assert (tmp_path / "convex.duckdb").exists()
