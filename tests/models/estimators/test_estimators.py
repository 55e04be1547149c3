from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from engine.kinds.surrogates.samples import load_data
from engine.models.estimators.recipes import Recipe
from engine.store.cubes import load_cube
from engine.store.reader import Results
from engine.study.loading import load_study
from engine.tasks.classification.task import Classification
from tests.kinds.surrogates.studies import assert_same_results, checkpoints, sets

MEMORY = '''
import numpy as np

class Memory:
    """Sure of the remarks that it has seen, and of nothing else."""

    def fit(self, X, y):
        self.classes_, self.seen = np.unique(y)[::-1], dict(zip(X["remark"], y))

    def predict_proba(self, X):
        known = np.array([self.seen.get(text) == self.classes_ for text in X["remark"]], float)
        return np.where(known.any(1, keepdims=True), known, 1 / len(self.classes_))

def build():
    return Memory()

def erase(model, forget):
    for text in forget[0]["remark"]:
        del model.seen[text]
'''
OWN = sets(model__kind="own.py:build")


def test_a_users_estimator_gets_the_columns_and_labels_that_pandas_reads(study):
    settings, _ = load_study(study, ["model.kind=own.py:build", "forget.copies=1"])
    data = load_data(settings)
    recipe, written = Recipe.of(settings, data.dataset), pd.read_csv("people.csv")
    given, expected = recipe.inputs(np.arange(120)), written.drop(columns=["id", "secret", "grade"])
    pd.testing.assert_frame_equal(given, expected)
    assert recipe.labels(np.arange(120)).tolist() == written["grade"].tolist()
    copies = data.dataset.table.iloc[data.split.copies]
    assert recipe.inputs(data.split.copies)["pay"].tolist() == copies["pay"].astype(float).tolist()


@pytest.mark.parametrize("method", ["retrain", "own.py:erase"])
def test_an_estimator_that_memorises_gives_exactly_its_memberships(command, study, results, method):
    Path("own.py").write_text(MEMORY)
    command("run", study, *OWN, *sets(unlearn__methods=f"[{method}]"))
    with Results(results / "study.duckdb") as stored:
        cube = load_cube(stored)
    assert cube.task.limit == pytest.approx(logit(0.99))
    sure = {eta: np.isclose(cube.at(method, eta), logit(0.99)) for eta in (0, 0.5, 1)}
    assert (sure[1][:, cube.secrets.probe] == cube.member).all()
    remembered = {eta: set(each[:, cube.probes.having("forget")].sum(1)) for eta, each in sure.items()}
    assert remembered == {0: {8}, 0.5: {4}, 1: {0}}
    # Half of the surrogates never saw the class of this person.
    rare = cube.at(method, 1)[:, cube.probes.ids == "p6"]
    assert np.isclose(rare, -logit(0.99)).sum() == 8
    assert {path.suffix for path in results.glob("study.work/**/*.*")} == {".json", ".npz", ".safetensors"}


def test_a_column_that_only_the_estimator_reads_is_part_of_the_checkpoints_key(command, study, results):
    Path("own.py").write_text(MEMORY)
    command("train", study, *OWN)
    before, table = checkpoints(results / "study.work"), Path("people.csv")
    table.write_text(table.read_text().replace("free text 7,", "other words,"))
    command("train", study, *OWN, "--replace")
    assert len(checkpoints(results / "study.work")) == 2 * len(before)
    table.unlink()
    command("audit", results / "study.work")


def test_worker_processes_grow_a_study_to_what_one_process_gives(command, study, results, monkeypatch):
    assert "16 of 16 left" in command("run", study, "--dry-run").stdout
    command("run", study, *sets(train__models=24), "--name", "whole")
    command("train", study)
    before = checkpoints(results / "study.work")
    monkeypatch.setattr("engine.kinds.surrogates.run.cpu_count", lambda: 2)
    command("run", study, *sets(train__models=24))
    assert before.items() < checkpoints(results / "study.work").items()
    assert_same_results(results / "study.duckdb", results / "whole.duckdb")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("self.classes_, self.seen =", "1 / 0; _ =", r'in `fit` on .*own.py", line 8.*ZeroDivisionError'),
        ("known = np", "X['absent']; known = np", r"in `predict_proba` .*line 11.*KeyError: 'absent'"),
        ("def predict_proba", "def predict", "has no `predict_proba`"),
        ("len(self.classes_))", "len(self.classes_))[:, 0]", r"with shape \(136,\).* should give \(136, "),
        ("1 / len(self.classes_)", "-1", "no probabilities"),
        ("1 / len(self.classes_)", "np.nan", "no probabilities"),
        ("np.unique(y)[::-1]", "np.arange(3)", "`classes_` 0, 1, 2, but was given the labels 'high'"),
        ("classes_", "labels", "has no `classes_`"),
        ("return Memory()", "return None", "returned None"),
        ("def build():\n    return Memory()", "one = Memory()\ndef build(): return one", "same object"),
        ("del model.seen[text]", "return 3", "own.py:erase returned a int"),
        (
            "del model.seen[text]",
            "model.seen[0]",
            r"own.py:erase failed when asked to forget 8 rows.*KeyError",
        ),
    ],
)
def test_a_faulty_estimator_is_named_before_any_surrogate_is_trained(
    command, study, results, old, new, message
):
    Path("own.py").write_text(MEMORY.replace(old, new))
    said = command("run", study, *OWN, *sets(unlearn__methods="[own.py:erase]"), code=2).stderr
    assert pd.Series([said]).str.contains(f"(?s){message}").all(), said
    assert "engine/" not in said and "UserError" not in said and not (results / "study.work").exists()


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (sets(unlearn__methods="[ga]"), "the model 'logistic' has no method 'ga'. Choose from: retrain"),
        ([*OWN, *sets(unlearn__methods="[ga]")], 'Set unlearn.methods = ["retrain"]'),
        (sets(unlearn__etas="[2]"), "η = 2 is impossible"),
    ],
)
def test_settings_that_an_estimator_cannot_follow_are_refused(command, study, wrong, message):
    Path("own.py").write_text(MEMORY)
    assert message in command("run", study, *wrong, code=2).stderr


def test_margins_are_clipped_near_the_models_own_resolution():
    finest = Classification(limit=16.0)
    votes = logit(np.random.default_rng(0).integers(0, 101, 5000) / 100)
    assert finest.at_resolution(finest.clip(votes)).limit == pytest.approx(logit(0.99))
    assert finest.at_resolution(np.linspace(-12, 12, 5000)).limit == pytest.approx(11.88, abs=0.01)
