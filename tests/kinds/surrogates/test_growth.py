import numpy as np
import pandas as pd
import pytest

from engine.models.networks import NetworkLearner
from engine.workfolder.checkpoints import Series
from tests.kinds.surrogates.studies import TINY, assert_same_results, checkpoints, published, record, sets


def test_16_models_grown_to_32_equal_32_at_once(tiny, finished):
    before = checkpoints(finished / "tiny.work")
    tiny("run", *sets(train__models=32))
    tiny("run", *sets(train__models=32), "--name", "once")
    assert before.items() < checkpoints(finished / "tiny.work").items()
    assert record(finished / "tiny.duckdb").facts.models == 32
    assert_same_results(finished / "tiny.duckdb", finished / "once.duckdb")


def test_the_size_of_the_groups_changes_nothing_but_rounding(command, results, unbroken):
    command("train", TINY, "--group-size", 5, "--device", "cpu")
    command("run", TINY, "--group-size", 7, "--device", "cpu")
    odd, even = published(results / "tiny.duckdb"), published(unbroken / "tiny.duckdb")
    pd.testing.assert_frame_equal(odd["membership"], even["membership"])
    np.testing.assert_allclose(odd["responses"]["response"], even["responses"]["response"], atol=1e-4)


def test_another_method_only_adds_its_own_checkpoints(tiny, finished):
    before = checkpoints(finished / "tiny.work")
    tiny("run", *sets(unlearn__methods='["ga", "salun"]'))
    after = checkpoints(finished / "tiny.work")
    assert before.items() < after.items()
    assert {path.parent.name.partition("-")[0] for path in after.keys() - before} == {"unlearned", "skipping"}
    assert record(finished / "tiny.duckdb").facts.methods == ["ga", "salun"]


def test_other_audit_settings_compute_no_model_again(tiny, finished):
    before = checkpoints(finished / "tiny.work")
    tiny("run", *sets(audit__max_budget=3, audit__protocols="[neighbours]", store__previews="false"))
    assert checkpoints(finished / "tiny.work") == before
    tradeoff = published(finished / "tiny.duckdb")["tradeoff"]
    assert set(tradeoff["protocol"]) == {"neighbours"} and tradeoff["budget"].max() == 3


def test_automatic_strength_is_calibrated_once_for_a_growing_study(tiny, results):
    assert "Calibrating ga" in tiny("run", *sets(unlearn__strength="auto")).stderr
    assert "Calibrating" not in tiny("run", *sets(unlearn__strength="auto", train__models=24)).stderr
    assert published(results / "tiny.duckdb")["endpoints"]["strength"].max() > 0


@pytest.mark.parametrize(("first", "then"), [("bfloat16", "float32"), ("float32", "bfloat16")])
def test_a_study_that_grows_on_another_cpu_keeps_its_precision(tiny, results, monkeypatch, first, then):
    def weights(name):
        (folder,) = (results / f"{name}.work").glob("trained-*")
        return Series(folder).read(range(24))["weights/1.weight"]

    settings = sets(audit__auditor="diagonal")
    for choice, name, models in [
        (first, "grown", 16),
        (first, "same", 24),
        (then, "grown", 24),
        (then, "other", 24),
    ]:
        monkeypatch.setattr(NetworkLearner, "precision", lambda _, choice=choice: choice)
        tiny("train", "--name", name, *settings, *sets(train__models=models))
    assert np.array_equal(weights("grown"), weights("same"))
    assert not np.array_equal(weights("grown")[16:], weights("other")[16:])
