"""Inputs that an earlier release got wrong, each with its right result."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from sklearn.ensemble import RandomForestClassifier

from engine import api
from engine.data import limits
from engine.data.sources import read_source
from engine.data.tables import read_table
from engine.errors import UserError
from engine.kinds.surrogates.samples import load_data
from engine.models.estimators.recipes import Recipe
from engine.study.data import DataSettings
from engine.study.loading import build_study
from tests.manual import DOCS

FIXTURE = Path(__file__).parents[1] / "fixtures" / "odd-codes"
SMALL = ["--set=train.models=16", "--set=audit.protocols=['forget']", "--set=audit.repeats=1"]
MODEL = """
import numpy as np, pandas as pd

class Neighbour:
    "It remembers every row, and takes only the cells that a study gives."
    def fit(self, rows, labels):
        self.rows, self.labels, self.classes_ = self.coded(rows), labels == "yes", np.unique(labels)
        return self

    def coded(self, rows):
        cover = rows["cover"].map(["Basic", "Full", "None"].index)
        branch = rows["branch"].map(["007", "012", "031", "104"].index)
        return np.c_[rows["age"], 5 * rows["debt"], cover, branch]

    def predict_proba(self, rows):
        weights = 1 / (1 + np.abs(self.coded(rows)[:, None] - self.rows).sum(2)) ** 3
        yes = weights @ self.labels / weights.sum(1)
        return np.c_[1 - yes, yes]

def build(seed):
    return Neighbour()

def table():
    return pd.read_csv("t.csv", index_col="customer_id", dtype={"branch": str}, keep_default_na=False)

def deployed(rows, erased):
    kept = table().drop(erased)
    return build(0).fit(kept.drop(columns="repaid"), kept["repaid"].to_numpy()).predict_proba(rows)

def honest(rows):
    return deployed(rows, pd.read_csv("request.csv")["customer_id"])

def lazy(rows):
    return deployed(rows, [])
"""


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def people(count=60, **columns):
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {"x": random.normal(size=count).round(3), "y": np.resize(["a", "b"], count)} | columns
    )


@pytest.mark.parametrize("table", ["t.csv", "model.py:table"])
def test_codes_and_the_word_none_reach_the_deployed_model_as_they_reached_fit(command, tmp_path, table):
    shutil.copytree(FIXTURE, tmp_path, dirs_exist_ok=True)
    (tmp_path / "model.py").write_text(MODEL)
    shutil.copy("request.csv", "first.csv")
    files = ("--validation=test.csv", "--forget=first.csv", "--model=model.py:build", "--out=own/s.toml")
    assert ("read_csv reads" in command("init", table, "--label=repaid", *files).output) == (table == "t.csv")
    # The study file names another request than the one that is run.
    (tmp_path / "first.csv").write_text("customer_id\nC1001\n")
    command("run", "own/s.toml", *SMALL, "--set=verdict.references=64", "--set=forget.select=request.csv")
    if table != "t.csv":
        assert "may not start" in command("plan", "s", "--out=plan.json").output
    command("plan", "s", "--study=own/s.toml", "--out=plan.json")
    for owner, expected in (("honest", "consistent"), ("lazy", "dishonest")):
        said = command("verify", "s", "--plan=plan.json", f"--function=model.py:{owner}", "--format=json")
        assert json.loads(said.stdout)["verdict"] == expected


def test_an_owner_of_json_codes_who_deleted_nothing_is_caught_by_either_shape_of_reply():
    random = np.random.default_rng(0)
    rows = people(200, id=range(200), zip=[f"{code:05}" for code in random.integers(1000, 1200, 200)])
    rows.assign(x=rows["x"].round().astype(str)).to_json("t.jsonl", orient="records", lines=True)
    api.canary_new("t.jsonl", "c", label="y", id="id", pairs=60, marked=True, seed=0)
    enrolled = pd.read_csv("c/enrol.csv", dtype=str)
    inputs = pd.get_dummies(enrolled[["x", "zip"]])
    forest = RandomForestClassifier(11, random_state=0).fit(inputs, enrolled["y"])

    def full(rows):
        return forest.predict_proba(pd.get_dummies(rows).reindex(columns=inputs.columns, fill_value=False))

    def top(rows):
        return [{"label": forest.classes_[each.argmax()], "probability": each.max()} for each in full(rows)]

    responses = api.ask("c", "full.csv", function=full)
    pd.testing.assert_frame_equal(api.ask("c", "top.csv", function=top), responses)
    assert api.canary_verdict("c", responses, responses)["verdict"] == "remembered"


def test_long_whole_numbers_in_a_workbook_stay_whole(command):
    rows = people(id=4111111111110000 + 100 * np.arange(60))
    rows.to_csv("t.csv", index=False)
    rows[["id"]][14:17].to_excel("request.xlsx", index=False)
    assert (
        "4111111111111400" in command("init", "t.csv", "--label=y", "--id=id", "--forget=request.xlsx").output
    )


def test_the_sheet_with_the_label_in_its_header_is_read_and_another_can_be_named(command):
    with pd.ExcelWriter("t.xlsx") as book:
        pd.DataFrame({"Column": ["x", "y"], "Meaning": ["a size", "a kind"]}).to_excel(
            book, sheet_name="Glossary", index=False
        )
        people().to_excel(book, sheet_name="Data", index=False)
    assert "the sheet 'Data' of 2" in command("init", "t.xlsx", "--label=y").output
    with pd.ExcelWriter("t.xlsx", mode="a") as book:
        people(50).to_excel(book, sheet_name="Older", index=False)
    assert "--sheet" in command("init", "t.xlsx", "--label=y", "--replace", code=2).output
    assert "50 rows" in command("init", "t.xlsx", "--label=y", "--sheet=older", "--replace").output
    assert (
        "no sheet 'New'"
        in command(
            "canary", "new", "t.xlsx", "--label=y", "--pairs=9", "--sheet=New", "--out=c", code=2
        ).output
    )


def test_sparse_json_keys_are_refused_before_their_table_is_built(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "COLUMNS", 100)
    monkeypatch.setattr("engine.data.typed_files._from_cells", None)
    (tmp_path / "t.jsonl").write_text("".join(json.dumps({"visits": {day: 1}}) + "\n" for day in range(101)))
    with pytest.raises(UserError, match="101 columns; the limit"):
        read_table("t.jsonl")


def test_equal_rows_are_one_candidate():
    api.canary_new(pd.concat([people(50)] * 4), "c", label="y", pairs=20, seed=0)
    coins = json.loads(Path("c/secret.json").read_text())
    paired = [tuple(coins["records"][place]["features"]) for pair in coins["pairs"] for place in pair]
    assert len(set(paired)) == 40
    made = api.canary_new(pd.concat([people(4)] * 10), "few", label="y", pairs=10, seed=0)
    assert "16 of the 20 records equal another" in " ".join(made["notes"])


def test_na_beside_eu_is_a_class():
    people(y=["NA", "EU"] * 30).to_csv("t.csv", index=False)
    assert read_source(DataSettings(source="t.csv", label="y")).classes == ("EU", "NA")
    api.canary_new("t.csv", "c", label="y", pairs=20, seed=0)
    assert set(pd.read_csv("c/enrol.csv", keep_default_na=False)["y"]) == {"EU", "NA"}


def recipe_of(rows, kind):
    rows.to_csv("t.csv", index=False)
    given = {
        "data": {"source": "t.csv", "label": "y"},
        "forget": {"size": 2},
        "unlearn": {"methods": ["retrain"]},
    }
    study = build_study(given | {"model": {"kind": kind}})
    return Recipe.of(study, load_data(study).dataset)


def test_labels_with_fractions_are_classes():
    recipe = recipe_of(people(y=[0.5, 1.5] * 30), "logistic")
    assert recipe.predict(recipe.fit(np.arange(40), 0), np.arange(3)).shape == (3, 2)


def test_an_estimator_that_takes_no_gap_in_its_labels_survives_a_lost_class(tmp_path):
    (tmp_path / "m.py").write_text(
        "from sklearn.naive_bayes import GaussianNB\n"
        "class Gapless(GaussianNB):\n"
        "    def fit(self, rows, labels):\n"
        "        assert set(labels) == set(range(len(set(labels))))\n"
        "        return super().fit(rows, labels)\n"
        "def build(seed): return Gapless()\n"
    )
    labels = np.array([1, *[0, 2] * 30])
    recipe = recipe_of(
        pd.DataFrame({"x": labels + np.linspace(0, 0.1, 61), "y": labels}), f"{tmp_path}/m.py:build"
    )
    found = recipe.predict(recipe.fit(np.arange(1, 61), 0), np.arange(1, 3))
    assert found.round().tolist() == [[1, 0, 0], [0, 0, 1]]


def test_workers_end_when_their_parent_is_killed():
    script = (
        "import time; from engine.workers import Workers\n"
        "pool = Workers('text', 1); print(list(pool.run([(0, len, ())])), flush=True); time.sleep(300)"
    )
    with subprocess.Popen([sys.executable, "-c", script], cwd=DOCS.parent, stdout=subprocess.PIPE) as parent:
        assert b"4" in parent.stdout.readline()
        workers = [
            each for each in psutil.Process(parent.pid).children() if "popen" in " ".join(each.cmdline())
        ]
        parent.kill()
    assert workers
    for _ in range(60):
        alive = psutil.wait_procs(workers, timeout=0.5)[1]
        if not (alive := [each for each in alive if each.status() != psutil.STATUS_ZOMBIE]):
            break
    assert not alive


@pytest.mark.parametrize("erased", [1, 250])
def test_what_an_estimators_study_says_and_advises_fits_the_size_of_the_request(command, erased):
    rows = people(700, id=[f"P{row}" for row in range(700)], z=np.arange(700) % 7)
    rows["y"] = np.where(rows["x"] > rows["z"] / 3 - 1, "a", "b")
    rows[:600].to_csv("t.csv", index=False)
    rows[600:].to_csv("test.csv", index=False)
    rows["id"][:erased].to_csv("request.csv", index=False)
    files = ("--validation=test.csv", "--forget=request.csv", "--out=s.toml")
    command("init", "t.csv", "--label=y", "--model=logistic", *files)
    references = 64 * (erased > 1)
    said = command("run", "s.toml", *SMALL, f"--set=verdict.references={references}").output
    assert ("skips 25% of the people" in said) == (erased > 1) and "unlearn-audit check" in said
    if erased > 1:
        command("plan", "s", "--out=plan.json")
        plan = json.loads(Path("plan.json").read_text())
        asked = {query["sample"].partition("~")[0] for query in plan["queries"]}
        assert plan["calibrated"] and asked >= set(rows["id"][:erased])
