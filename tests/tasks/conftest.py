import numpy as np
import pandas as pd
import pytest

STUDY = """
data = {source = "pay.csv", id = "id", label = "pay", task = "regression", validation = 60}
forget.size = 12
train.models = 32
model.kind = "owner.py:model"
unlearn = {methods = ["retrain"], etas = [0.0]}
audit = {protocols = ["target"], max_budget = 2, repeats = 1, decoys = 1000, auditor = "diagonal"}
"""
OWNER = """
from sklearn.ensemble import ExtraTreesRegressor

def model(seed):
    return ExtraTreesRegressor(3, random_state=seed)
"""


@pytest.fixture
def people(tmp_path, monkeypatch):
    """The rows of pay.csv, which lies in the working folder beside study.toml and owner.py."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    random, count = np.random.default_rng(0), 260
    table = pd.DataFrame(random.normal(size=(count, 3)).round(3), columns=["a", "b", "c"])
    table["pay"] = (50_000 + 9_000 * table["a"] + 6_000 * random.normal(size=count)).round(2)
    table["id"] = [f"p{row}" for row in range(count)]
    table.to_csv("pay.csv", index=False)
    (tmp_path / "study.toml").write_text(STUDY)
    (tmp_path / "owner.py").write_text(OWNER)
    return table
