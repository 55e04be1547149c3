import numpy as np
import pytest
from scipy.stats import norm

from engine.audit.comparison.tables import transcript_table
from engine.audit.protocols import draw_orders, plans
from engine.study.audit import AuditSettings
from tests.cubes import cube_of, generated


def table(arrays, *protocols):
    cube, settings = cube_of(arrays), AuditSettings(protocols=protocols, max_budget=3, repeats=2)
    return transcript_table(cube, plans(cube, draw_orders(cube, settings, 0)[0], 3), 0).set_index("protocol")


def test_a_change_that_hides_in_the_noise_shows_in_both_transcripts_together():
    arrays = generated(models=256)
    change = 0.05 * np.random.default_rng(1).normal(size=arrays["honest"].shape)
    change[:, 70:] += 0.1 * arrays["member"]
    found = table(arrays | {"original": arrays["honest"] + change}, "random", "target", "strongest")
    for protocol in ("exposure", "target"):
        assert max(found.loc[protocol, ["before", "after"]]) < 0.05
        assert found.loc[protocol, "both"] == pytest.approx(2 * norm.cdf(1) - 1, abs=0.02)
    for protocol in ("random", "strongest"):
        assert found.loc[protocol, "both_low"] < 0 < found.loc[protocol, "both_high"]


def test_two_independent_looks_add_up_and_a_copy_adds_nothing():
    arrays = generated(models=256, own=1.0)
    again = np.random.default_rng(1).normal(size=arrays["honest"].shape)
    again[:, 70:] += arrays["member"]
    fresh, copy = (
        table(arrays | {"original": each}, "random").loc["exposure"] for each in (again, arrays["honest"])
    )
    assert fresh["before"] == pytest.approx(2 * norm.cdf(1 / 2) - 1, abs=0.015)
    assert fresh["both"] == pytest.approx(2 * norm.cdf(np.sqrt(2) / 2) - 1, abs=0.015)
    assert copy["added"] == pytest.approx(0, abs=1e-4)


def test_a_lone_secret_takes_its_interval_from_decoys():
    arrays = generated(secrets=1, own=3.0)
    found = table(arrays, "random").loc["exposure"]
    assert 0.4 < found["after_low"] < found["after"] - 0.1
    assert found[["before", "both"]].isna().all()
