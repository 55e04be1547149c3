import numpy as np
import pandas as pd
import pytest

STUDY = """
data = {source = "people.csv", id = "id", label = "grade", drop = "secret", validation = 30}
forget.size = 8
train.models = 16
model.kind = "logistic"
unlearn = {methods = ["retrain"], etas = [0.5]}
audit = {protocols = ["target"], max_budget = 2, repeats = 1, decoys = 1000}
"""


@pytest.fixture
def study(tmp_path, monkeypatch):
    """A study file in the working folder. One person alone has the grade `rare`."""
    monkeypatch.chdir(tmp_path)
    # No worker processes, which take seconds to start.
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    random, count = np.random.default_rng(0), 120
    table = pd.DataFrame({"id": [f"p{row}" for row in range(count)], "age": random.integers(20, 70, count)})
    table["pay"] = random.normal(size=count).round(2)
    table["town"] = random.choice(["Ayr", "Bath", ""], count)
    table["joined"] = [f"2020-03-{day:02}" for day in random.integers(1, 29, count)]
    table["owner"] = random.random(count) < 0.5
    table["remark"] = [f"free text {row}" for row in range(count)]
    table["secret"] = 1
    table["grade"] = np.where(table["pay"] + random.normal(size=count) > 0, "high", "low")
    table.loc[6, "grade"] = "rare"
    table.to_csv("people.csv", index=False)
    (tmp_path / "study.toml").write_text(STUDY)
    return tmp_path / "study.toml"
