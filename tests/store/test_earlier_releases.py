"""What earlier releases stored must open in every later version."""

import json
import lzma
from pathlib import Path

import duckdb
import pytest

import unlearn_audit
from engine.store.reader import Results
from engine.study.loading import build_study, read_study
from engine.study.paths import portable
from engine.workfolder.changes import changes

FIXTURES = Path(__file__).parents[1] / "fixtures" / "results-format-1"
KINDS = ["surrogates", "imported", "convex", "twins", "attribute"]
RELEASED = {f"released-{kind}": kind for kind in KINDS} | dict.fromkeys(
    ["released-estimator", "released-language"], "surrogates"
)
NAMES = dict(zip(KINDS, KINDS, strict=True)) | RELEASED


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("format-1")
    for prefix, stored in (("", FIXTURES), ("released-", FIXTURES.with_name("results-3ff7d35"))):
        for packed in stored.glob("*.xz"):
            (folder / (prefix + packed.stem)).write_bytes(lzma.decompress(packed.read_bytes()))
    return folder


@pytest.mark.parametrize("stored", NAMES)
def test_every_table_and_chart_opens(results, stored):
    with duckdb.connect(results / f"{stored}.duckdb", read_only=True) as plain:
        tables = [name for (name,) in plain.execute("SHOW TABLES").fetchall()]
        counts = {name: plain.execute(f"SELECT count(*) FROM {name}").fetchall()[0][0] for name in tables}
    with unlearn_audit.open(stored, results=results) as study:
        assert study.kind == NAMES[stored]
        assert {name: len(study.table(name)) for name in tables} == counts
        assert study.findings()
        assert study._results.record.task.name == ("text" if "language" in stored else "classification")
        assert all(study.chart(name).to_dict(validate=False)["datasets"] for name in study.charts)


@pytest.mark.parametrize("kind", [name for name, kind in NAMES.items() if kind != "attribute"])
def test_the_stored_responses_or_weights_still_give_the_stored_estimates(results, kind):
    with unlearn_audit.open(kind, results=results) as study:
        top = study.samples(eta=0.5).iloc[0]
        first = study.pareto(eta=0.5).iloc[0]
        view = {"method": first["method"], "protocol": first["protocol"], "eta": 0.5}
        if "sigma" in first:
            sigmas = sorted(study.pareto()["sigma"].unique())
            view["sigma"] = sigmas[(len(sigmas) - 1) // 2]
        curve = study.pareto(secret=top["sample"], **view).sort_values("budget")
    assert curve["advantage"].iloc[-1] == pytest.approx(top["advantage"], abs=1e-6)


def test_the_commands_that_build_on_a_results_file_accept_it(command, tmp_path):
    assert [
        row["method"] for row in json.loads(command("compare", "surrogates", "--format=json").stdout)
    ] == [
        "trained",
        "ga",
        "retrain",
    ]
    assert json.loads(command("defences", "surrogates", "--format=json").stdout)
    assert json.loads(command("attributes", "attribute", "--format=json").stdout)
    command("export", "imported", "--out", tmp_path / "out.npz")
    assert "Findings" in command("defend", "imported", "--set=defence.noise=1").stdout


@pytest.mark.parametrize("kind", ["surrogates", "convex", "twins", "attribute"])
def test_a_study_file_still_means_the_study_that_it_made(results, kind):
    overrides = ["unlearn.methods=[ga,retrain]", "forget.copies=1"] if kind == "surrogates" else []
    with Results(results / f"{kind}.duckdb") as study:
        begun = study.record.settings.root
    assert (
        changes(begun, portable(build_study(read_study(FIXTURES / f"{kind}.toml")[0], overrides, begun)))
        == []
    )
