import numpy as np
import pandas as pd
import pytest

from engine.kinds.launch import launch
from engine.study.loading import load_study
from engine.workfolder.job import Job

SMALL = (
    "data.label=bought", "attribute.column=group", "attribute.value=rare", "attribute.candidates=500",
    "attribute.known=[40, 400]", "attribute.k=[10, 50]", "attribute.combine=forest", "model.hidden=[32, 16]",
    "train.models=3", "train.epochs=10", "train.batch_size=100", "train.learning_rate=0.01",
    "unlearn.methods=['ga', 'retrain']", "unlearn.strength=0.01", "unlearn.epochs=2",
)  # fmt: skip


@pytest.fixture(scope="session")
def people():
    """`group` is planted as a function of `a` and `b`, and the label depends on it. A fifth are `rare`."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(4_000, 4)).round(3), columns=list("abcd"))
    table["region"] = random.choice(list("NESWC"), len(table))
    table["group"] = np.select(
        [table["a"] + table["b"] > 1.19, table["a"] < -0.5], ["rare", "other"], "usual"
    )
    table["bought"] = (
        table["c"] + 2 * (table["group"] == "rare") + random.normal(size=len(table)) > 0.5
    ).astype(int)
    return table


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """The overrides that turn the preset into a small study of a table."""

    def overrides(table, *more):
        path = tmp_path_factory.mktemp("table") / "people.csv"
        table.to_csv(path, index=False)
        return [f"data.source={path}", *SMALL, *more]

    return overrides


@pytest.fixture(scope="session")
def planted(people, small, tmp_path_factory):
    """The results file of a whole study of `people`."""
    folder = tmp_path_factory.mktemp("planted")
    study, _ = load_study("attribute", small(people, "store.previews=true"))
    launch(study, Job("planted", folder / "planted.duckdb", folder / "planted.work", "cpu"))
    return folder / "planted.duckdb"
