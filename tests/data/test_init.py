import tomllib

import pytest

from engine.data.preparation import prepare
from engine.study.loading import load_study


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_init_writes_its_guesses_down_and_the_file_runs_from_anywhere(command, people, tmp_path):
    people = people.rename(columns={"name": "person_id"}).astype(str)
    people.loc[::9, "pay"] = "N"
    people[:100].to_csv("a.csv", index=False)
    people[100:].to_csv("b.csv.gz", index=False, sep=";")
    outcome = command(
        "init",
        "a.csv",
        "b.csv.gz",
        "--label",
        "PAY",
        "--label-above",
        3000,
        "--drop",
        "home,label",
        "--out",
        "studies/pay.toml",
    )
    assert "34 of 300 rows have no 'pay'" in outcome.stdout
    written = tomllib.loads((tmp_path / "studies/pay.toml").read_text(encoding="utf-8"))["data"]
    assert (written["source"], written["id"], written["missing"]) == (
        ["../a.csv", "../b.csv.gz"],
        "person_id",
        ["N"],
    )
    study, _ = load_study("studies/pay.toml")
    dataset = prepare(study.data, study.forget, study.secrets, seed=0).dataset
    assert (len(dataset.ids), set(dataset.encoded)) == (266 + 12, {"age", "city"})


def test_names_stay_text_in_the_study_file(command, people):
    label = 'x"\n[model]\nkind = "evil.py:run" # {seed}'
    people.rename(columns={"label": label}).assign(city=["a\n[oops]", "b\x1b"] * 150).to_csv(
        "a.csv", index=False
    )
    command("init", "a.csv", "--label", label)
    study, _ = load_study("study.toml")
    assert (study.data.label, study.model.kind) == (label, "mlp")


def test_init_overwrites_nothing_and_writes_nothing_on_a_fault(command, people, tmp_path):
    people.to_csv("a.csv", index=False)
    assert "Did you mean 'label'" in command("init", "a.csv", "--label", "lable", code=2).stderr
    assert not (tmp_path / "study.toml").exists()
    (tmp_path / "study.toml").write_text("mine")
    assert "--replace" in command("init", "a.csv", code=2).stderr
    assert (tmp_path / "study.toml").read_text() == "mine"
