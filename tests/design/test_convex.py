import io

import numpy as np
import pandas as pd
import pytest

from engine.design import worlds
from engine.kinds.convex.plane import quadrants
from tests.manual import follow

SMALL = ["--set", "unlearn.methods=[influence]", "--set", "forget.sizes=[]", "--set", "audit.budgets=[30]"]
SMALL += ["--set", "audit.sigmas=[0.02]", "--set", "audit.repeats=2", "--set", "audit.trials=100"]


def test_the_manuals_design_cuts_the_mean_advantage_to_a_third(tmp_path):
    *_, compared, audited = follow("how-to/defences.md", "An example design", tmp_path)
    rows = pd.read_csv(io.StringIO(compared), index_col="protocol")
    designed, random = rows.loc["designed"], rows.loc["random"]
    assert designed["budget"] <= random["budget"] == 30
    assert designed["advantage"] <= random["advantage"] / 3
    assert designed["sigma"] >= random["sigma"] / 2
    (again,) = pd.read_csv(io.StringIO(audited)).to_dict("records")
    assert (again["error"], again["advantage"]) == pytest.approx((0.05, designed["advantage"]))


@pytest.fixture
def points(command, tmp_path, monkeypatch):
    """Run a study of one forget set beside a retained set of the given seed and centre."""
    monkeypatch.setattr(worlds, "WORLDS", 6)
    monkeypatch.setattr(worlds, "CANDIDATES", 500)

    def run(name, seed, offset=1.6, forgotten=(0, 1, 2, 3), spread=0.9):
        labels = np.tile(forgotten, 6), np.tile(np.arange(4), 25)
        parts = [
            quadrants(spread=spread).points(labels[0], np.random.default_rng(0)),
            quadrants(offset).points(labels[1], np.random.default_rng(seed)),
        ]
        table = pd.DataFrame(np.vstack(parts), columns=["x1", "x2"]).assign(label=np.concatenate(labels))
        table.assign(forget=table.index < len(labels[0])).to_csv(tmp_path / f"{name}.csv", index=False)
        command("run", "convex", "--name", name, "--set", f"data.source={tmp_path / name}.csv", *SMALL)
        return "design", name, "--max-error", 0.05, "--out", tmp_path / "queries.csv"

    return run


@pytest.mark.parametrize(("spread", "origin"), [(0.9, "the paper's four Gaussians"), (1.6, "fitted to 24")])
def test_the_points_are_the_same_whatever_the_retained_set_is(points, command, tmp_path, spread, origin):
    found = []
    for name, seed, offset in (("one", 1, 1.6), ("two", 2, 1.2)):
        assert origin in command(*points(name, seed, offset, spread=spread)).stderr
        found.append(pd.read_csv(tmp_path / "queries.csv"))
    assert found[0].drop(columns="sigma").equals(found[1].drop(columns="sigma"))
    assert found[0]["sigma"][0] != found[1]["sigma"][0]


def test_a_class_that_only_the_retained_set_has_needs_the_auditors_own_points(points, command, tmp_path):
    arguments = points("partial", 1, forgotten=(0, 1))
    assert "no sample of class 2, 3" in command(*arguments, code=2).stderr
    own, labels = quadrants().draw(80, np.random.default_rng(5))
    pd.DataFrame(own, columns=["x1", "x2"]).assign(label=labels).to_csv(tmp_path / "own.csv", index=False)
    command(*arguments, "--own-data", tmp_path / "own.csv")
    assert list(pd.read_csv(tmp_path / "queries.csv")) == ["x1", "x2", "label", "sigma"]
