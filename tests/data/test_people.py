"""People with several rows, from `init` to the certificate."""

import numpy as np
import pandas as pd
import pytest

from engine.data.id_lists import listed_rows
from engine.data.preparation import prepare
from engine.data.sources import read_source
from engine.errors import UserError
from engine.models.learners import registration
from engine.store.reader import Results
from engine.study.data import DataSettings, ForgetSettings, SecretsSettings
from engine.study.loading import build_study
from engine.verdict.surrogates.setup import Terms, open_setup
from tests.kinds.surrogates.studies import TINY, sets

ERASED = ["P3", "P17", "P40"]


@pytest.fixture
def visits(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    patients = random.permutation(np.repeat(np.arange(90), np.arange(90) % 4 + 1))
    x = random.normal(size=len(patients)).round(6)
    rows = pd.DataFrame({"patient_id": [f"P{each}" for each in patients], "x": x})
    rows = rows.assign(ward=random.choice(list("abc"), len(x)), y=(x + random.normal(size=len(x)) > 0) * 1)
    rows.to_csv("t.csv", index=False)
    pd.DataFrame({"patient_id": ERASED}).to_csv("request.csv", index=False)
    return rows


def prepared(select="request.csv", group=None, **data):
    settings = DataSettings(**{"source": "t.csv", "label": "y", "validation": 40} | data)
    forget = ForgetSettings(select=select, size=10, copies=0)
    return prepare(settings, forget, SecretsSettings(group=group), seed=0)


@pytest.mark.parametrize("header", ["patient_id\n", "Patient ID\n", "id\n", ""])
@pytest.mark.parametrize("settings", [{"id": "patient_id"}, {"group": "patient_id"}])
def test_a_request_of_people_erases_all_their_rows(visits, tmp_path, header, settings):
    (tmp_path / "request.csv").write_text(header + "\n".join(ERASED))
    split = prepared(**settings).split
    assert list(split.forget) == list(np.flatnonzero(visits["patient_id"].isin(ERASED)))
    assert len(set(split.people)) == 3


def test_a_request_may_hold_the_peoples_rows_and_be_a_frame(visits):
    data = DataSettings(source="t.csv", label="y", id="patient_id")
    source, rows = listed_rows(visits[visits["patient_id"].isin(ERASED)], data, read_source(data), "erased")
    assert set(source.people[rows]) == set(ERASED) and "3 people with 7 rows" in source.notes[-1]


def test_numbers_that_could_be_rows_or_people_are_refused(visits, tmp_path):
    visits.assign(patient_id=visits["patient_id"].str[1:]).to_csv("t.csv", index=False)
    (tmp_path / "request.csv").write_text("3\n17\n")
    with pytest.raises(UserError, match="could name samples, or values of 'patient_id'"):
        prepared(group="patient_id")


def test_a_random_forget_set_and_the_validation_set_take_whole_people(visits):
    split = prepared("random", "patient_id", id="patient_id").split
    roles = [set(visits["patient_id"][rows]) for rows in (split.forget, split.validation, split.retained)]
    assert sum(map(len, roles)) == 90


def test_an_erased_persons_test_rows_leave_the_study(visits):
    visits[:180].to_csv("t.csv", index=False)
    visits[180:].to_csv("test.csv", index=False)
    both = sorted(set(visits["patient_id"][:180]) & set(visits["patient_id"][180:]))[:2]
    pd.DataFrame({"patient_id": both}).to_csv("request.csv", index=False)
    data = prepared(id="patient_id", validation="test.csv")
    own = np.isin(data.dataset.table["patient_id"], both)
    assert list(np.flatnonzero(own)) == list(data.split.forget)
    assert own.sum() == visits["patient_id"][:180].isin(both).sum()


def test_files_that_each_number_their_rows_are_not_taken_for_one_person(visits):
    for name in "ab":
        visits.assign(patient_id=range(len(visits))).to_csv(f"{name}.csv", index=False)
    with pytest.raises(UserError, match="is a duplicate of"):
        prepared("random", id="patient_id", source=["a.csv", "b.csv"])


def test_a_cheat_keeps_or_deletes_a_person_whole(visits):
    study = build_study({"model": {"kind": "logistic"}, "unlearn": {"methods": ["retrain"]}})
    data = prepared(id="patient_id")
    learner = registration(study.model.kind).load(study, data, "cpu")
    covered = pd.DataFrame(learner.covered(learner.group(range(16)), data.split.forget).T)
    by_person = covered.groupby(data.split.people).mean()
    assert by_person.isin([0, 1]).all(axis=None) and (by_person.sum() == 2).all()
    assert len(by_person.T.drop_duplicates()) == 3


def test_networks_skip_people_with_unequal_numbers_of_rows(visits, command, results):
    data = sets(data__source="t.csv", data__label="y", data__id="patient_id", data__validation=40)
    said = command("run", TINY, *data, *sets(forget__select="request.csv", unlearn__methods="['ga']")).output
    assert "7 forget (of 3 people)" in said and "Set secrets.group" in " ".join(said.split())
    with Results(results / "tiny.duckdb") as study:
        assert np.isfinite(study.table("coverage")["error"]).all()


def test_three_people_are_called_three_people(visits, command, results, tmp_path):
    (tmp_path / "owner.py").write_text("def predict(rows):\n    return 1 / (1 + 2.7 ** -rows['x'])\n")
    said = command("init", "t.csv", "--label=y", "--forget=request.csv", "--model=logistic", "--out=s.toml")
    assert "lists 3 people with 7 rows" in said.output
    small = ("train.models=16", "verdict.references=24", "audit.protocols=['forget']", "audit.repeats=1")
    command("run", "s.toml", *(f"--set={each}" for each in small))
    with Results(results / "s.duckdb") as study:
        assert study.record.facts.secret_kind == "group"
        setup = open_setup(study, Terms())
        assert set(setup.people(setup.cube.probes.having("copy"))) == set(ERASED)
    command("report", "s", "--out=report.html")
    assert "7 rows of 3 people" in (tmp_path / "report.html").read_text()
    assert "not asked about" not in command("plan", "s", "--out=plan.json").output
    asked = (
        "--plan=plan.json",
        "--function=owner.py:predict",
        "--report=c.html",
        "--details",
        "--format=json",
    )
    command("verify", "s", *asked)
    assert "7 erased records of 3 people" in (tmp_path / "c.html").read_text()
