"""`compare` and the Methods page, on a trained study and on imported ones."""

import io

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from streamlit.testing.v1 import AppTest

from engine.dashboard_key import dashboard_key
from engine.store.reader import Results
from pipelines.main import cli
from tests.cubes import generated
from tests.kinds.surrogates.studies import TINY, sets

SMALL = sets(audit__max_budget=4, audit__repeats=2, audit__decoys=1000, audit__protocols='["random"]')
TOPICS = ["forgetting", "utility", "retained", "audit", "transcripts"]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compared")

    def run(*arguments):
        outcome = CliRunner().invoke(
            cli, [*map(str, arguments), "--results", str(folder)], catch_exceptions=False
        )
        assert outcome.exit_code == 0, outcome.output

    healthy = [TINY, *sets(train__epochs=10, train__batch_size=16)]
    both = sets(unlearn__methods='["ga", "retrain"]', unlearn__etas="[0, 0.5]")
    run("run", *healthy, "--name", "alone")
    run("run", *healthy, "--name", "both", *both)
    arrays = generated(shift=1.0, own=1.0)
    retrained = np.random.default_rng(1).normal(size=arrays["honest"].shape)
    retrained[:, 60:70] += 2
    files = {
        "overshot": arrays | {"retrained": retrained, "original": arrays["dishonest"][0], "method": "<b>*x*"},
        "plain": arrays,
        "shadows": {key: arrays[key] for key in ("honest", "member")},
    }
    for name, content in files.items():
        np.savez(folder / f"{name}.npz", **content)
        run("import", folder / f"{name}.npz", "--name", name, *SMALL)
    return folder


@pytest.fixture
def compare(command):
    def read(*arguments):
        outcome = command("compare", *arguments, "--format", "csv")
        return pd.read_csv(io.StringIO(outcome.stdout), index_col="method"), outcome.stderr

    return read


def test_the_comparison_agrees_with_the_studys_other_tables(compare, results):
    rows, notes = compare("both", "--eta", 0.5)
    assert rows.index.tolist() == ["trained", "ga", "retrain"]
    assert rows["forget_advantage"].notna().tolist() == [True, True, False]
    assert "Using protocol random, T = 2." in notes
    with Results(results / "both.duckdb") as study:
        point = study.table("tradeoff", method="ga", eta=0.5, budget=2).iloc[0]
        exposure = study.table("sample_leakage", method="ga", eta=0.5)["exposure"].mean()
    ours = rows.loc["ga", ["error", "advantage_after", "exposure_after"]].tolist()
    assert ours == pytest.approx([point["error"], point["advantage"], exposure], abs=1e-6)
    assert (rows["validation_accuracy_low"] < rows["validation_accuracy"]).all()
    assert rows["forget_tpr_0_1pct"].isna().all()
    assert "cannot resolve an FPR" in notes


def test_an_import_with_retrained_models_shows_over_unlearning_as_a_leak(compare):
    rows, notes = compare("overshot")
    row = rows.iloc[1]
    assert row["forget_advantage_low"] < 0.683 < row["forget_advantage_high"]
    assert row["unseen_advantage_low"] < 0 < row["unseen_advantage_high"]
    assert (row["over_unlearned"], row["under_unlearned"]) == (1, 0)
    assert row["forget_epsilon_low"] > 0
    assert "over-unlearning" in notes


@pytest.mark.parametrize(
    ("name", "remedy"),
    [
        ("alone", "Add `retrain` to unlearn.methods"),
        ("plain", "as `retrained`"),
        ("shadows", "role `forget`"),
    ],
)
def test_what_is_missing_is_named_with_its_remedy(command, compare, name, remedy):
    assert compare(name)[0]["forget_advantage"].isna().all()
    assert remedy in command("compare", name).stdout


def test_one_method_at_a_share_and_an_error_of_the_users(compare):
    assert compare("both", "--method", "retrain")[0].index.tolist() == ["trained", "retrain"]
    assert "Under ga, retrain, the study lacks a cheat" in compare("both", "--share", 9)[1]
    assert 1 < compare("plain", "--max-error", 0.45)[0].loc["imported", "budget_at_error"] < 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--eta", 0.5, "--share", 0.5], "Give one of them"),
        (["--max-error", 0], "between 0 and 1"),
        (["--share", "nan"], "such as 0.5"),
        (["--method", "scrub"], "Choose from: ga, retrain"),
    ],
)
def test_a_wrong_option_is_refused(command, options, message):
    assert message in command("compare", "both", *options, code=2).output


@pytest.mark.parametrize("name", ["both", "overshot", "shadows"])
def test_every_topic_of_the_page_opens_with_a_sentence(results, monkeypatch, name):
    monkeypatch.setenv("UNLEARN_AUDIT_RESULTS", str(results))
    for parameters in [*({"topic": topic} for topic in TOPICS), {"topic": "audit", "equal": "1"}]:
        page = AppTest.from_string('from pages.frame import draw\ndraw("methods")', default_timeout=60)
        page.query_params.update(parameters, study=name, key=dashboard_key(results))
        page.run()
        assert not page.exception, parameters
        assert any(len(text.value) > 40 and text.value.endswith(".") for text in page.markdown), parameters
        assert not any("<b>" in text.value for text in page.markdown)
