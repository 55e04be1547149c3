import json

import numpy as np
import pandas as pd
import pytest

MODELS = """
from functools import cache
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

NUMBERS = ["a", "b", "c", "d"]

def piped(model):
    return make_pipeline(make_column_transformer(("passthrough", NUMBERS)), model)

def trees(seed):
    return piped(ExtraTreesClassifier(8, random_state=seed))

def regressor(seed):
    return piped(ExtraTreesRegressor(8, random_state=seed))

def linear():
    return piped(LogisticRegression(tol=1e-10))

@cache
def on(file, build, label="y"):
    rows = pd.read_csv(file)
    return (build() if build is linear else build(99)).fit(rows, rows[label])

def retrained(rows): return on("table.csv", trees).predict_proba(rows)
def stale(rows): return on("before.csv", trees).predict_proba(rows)
def linear_retrained(rows): return on("table.csv", linear).predict_proba(rows)
def linear_stale(rows): return on("before.csv", linear).predict_proba(rows)
def amounts(rows): return on("table.csv", regressor, "amount").predict(rows).round(2)
def stale_amounts(rows): return on("before.csv", regressor, "amount").predict(rows)
def constant(rows): return [[0.5, 0.5]] * len(rows)
def failing(rows): raise SystemExit(0)
def fitted(): return on("before.csv", trees)
def loud(seed): print("fitting", flush=True); return trees(seed)

class Wrapper(BaseEstimator):
    def __init__(self, seed): self.inner = trees(seed)
    def fit(self, rows, labels): self.classes_ = self.inner.fit(rows, labels).classes_
    def predict_proba(self, rows): return self.inner.predict_proba(rows)

def calibrated(): return CalibratedClassifierCV(fitted())
"""


def write_tables(erased=40, size=1):
    """600 rows stay and 300 are for validation. Each erased id, and each note, holds a marker."""
    random, count = np.random.default_rng(0), erased * size + 900
    rows = pd.DataFrame(random.normal(size=(count, 4)).round(5), columns=list("abcd"))
    rows["amount"] = (1_000 * (rows["a"] + random.normal(size=count))).round(2)
    rows["y"] = np.where(rows["amount"] > 0, "yes", "no")
    person = np.arange(count) // size
    rows["who"] = [f"{'MARKER' if each < erased else 'p'}{each}" for each in person]
    rows["note"] = np.where(person < erased, "MARKER", "plain")
    before = rows[:-300].sample(frac=1, random_state=0)
    gone = before["note"] == "MARKER"
    for name, part in {"before": before, "table": before[~gone], "erased": before[gone]}.items():
        part.to_csv(f"{name}.csv", index=False)
    rows[-300:].to_csv("test.csv", index=False)


@pytest.fixture
def check(command, tmp_path, monkeypatch):
    """Runs `check` in a folder of tables. Options replace the usual ones, and None removes one."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    (tmp_path / "owner.py").write_text(MODELS)
    write_tables()

    def run(code, table="table.csv", **options):
        usual = {
            "erased": "erased.csv",
            "validation": "test.csv",
            "label": "y",
            "id": "who",
            "drop": "amount",
        }
        given = usual | {"model": "trees", "function": "retrained", "batch": 1_000} | options
        given |= {name: f"owner.py:{given[name]}" for name in ("model", "function") if given[name]}
        words = [f"--{name}={value}" for name, value in given.items() if value is not None]
        said = command("check", table, *words, code=code)
        return said.stderr if code == 2 else json.loads(said.stdout) | {"said": said.stderr}

    return run
