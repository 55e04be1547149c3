"""Degenerate cubes, the design's blocks, and what the audit says when it leaves something out."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.audit import batches, blocks
from engine.audit.cube import Endpoint
from engine.audit.protocols import draw_orders
from engine.audit.tables import audit, shift_shares
from engine.errors import UserError
from engine.study.audit import AuditSettings
from tests.cubes import balanced, cube_of, generated

pytestmark = pytest.mark.filterwarnings("error")


def audited(cube, **settings):
    settings = AuditSettings(**{"max_budget": 4, "repeats": 2, "decoys": 1000} | settings)
    return audit(cube, settings, 0, draw_orders(cube, settings, 0)[0])


@given(st.sampled_from([2, 4, 8]), st.integers(2, 9), st.integers(0, 99))
def test_decoys_keep_each_block_balanced_and_folds_keep_blocks_whole(block, count, seed):
    member = balanced(np.random.default_rng(seed), block * count, 60, block)
    assert blocks.infer_block(member) == block
    decoys = blocks.decoys(member, np.arange(60), block, seed)
    assert (decoys.reshape(count, block, -1).sum(1) == block // 2).all()
    assert (decoys != member).any()
    folds = blocks.folds(np.arange(len(member)), block)
    assert len(folds) == min(4, count)
    assert np.concatenate([fold.test for fold in folds]).tolist() == list(range(len(member)))
    assert all(not set(fold.fit // block) & set(fold.test // block) for fold in folds)


def test_equal_and_complementary_columns_are_found():
    member = balanced(np.random.default_rng(0), 64, 6)
    member[:, 3], member[:, 4] = member[:, 0], ~member[:, 1]
    assert blocks.indistinguishable(member).tolist() == [0, 1, 3, 4]


def test_a_constant_query_gets_no_weight_unless_it_separates_outright():
    arrays = generated(secrets=20, validation=4, forget=0)
    arrays["honest"][:, :4] = arrays["dishonest"][:, :, :4] = 0.1
    arrays["honest"][:, 0] = arrays["dishonest"][0, :, 0] = arrays["member"][:, 0]
    tables = audited(cube_of(arrays), protocols=["random"]).tables
    assert tables["sample_leakage"]["advantage"][0] == 1
    assert (tables["tradeoff"]["error"] == 1).all()
    arrays["honest"][:, 0], arrays["dishonest"][0, :, 0] = 0.1, 0.3
    tables = audited(cube_of(arrays), protocols=["random"]).tables
    assert (tables["sample_leakage"]["advantage"] == 0).all()
    assert tables["tradeoff"]["error"].iloc[-1] == 0
    assert tables["tradeoff"]["error_high"].iloc[-1] == 3 / 64


def test_no_compliance_signal_gives_nulls_with_the_reason():
    arrays = generated(secrets=20)
    arrays["dishonest"] = arrays["honest"][None]
    found = audited(cube_of(arrays))
    assert (
        found.tables["sample_leakage"][["gamma", "gamma_raw", "r_perp", "gamma_q_value"]]
        .isna()
        .all(axis=None)
    )
    assert found.tables["tradeoff"][["bound", "bound_floor"]].isna().all(axis=None)
    assert found.tables["sample_leakage"]["advantage"].notna().all()
    assert any("c = 0" in warning for warning in found.warnings)


def test_a_secret_with_too_few_members_is_null_and_counted():
    arrays = generated(secrets=20)
    arrays["member"][:, 7] = np.arange(64) == 3
    arrays["member"][:, 8] = True
    found = audited(cube_of(arrays), protocols=["random"])
    rows = found.tables["sample_leakage"]
    assert rows.loc[rows["advantage"].isna(), "sample"].tolist() == ["s7", "s8"]
    assert found.tables["tradeoff"]["secrets"].eq(18).all()
    assert found.warnings[0].startswith("2 secrets have no advantage (s7, s8)")
    arrays["member"][:] = True
    with pytest.raises(UserError, match="No secret can be scored"):
        audited(cube_of(arrays))


def test_secrets_that_dishonest_endpoints_skip_keep_their_advantage_and_lose_gamma():
    whole = cube_of(generated(secrets=20, own=1.0))
    dishonest = Endpoint("imported", 0.5)
    cut = replace(
        whole,
        responses={**whole.responses, dishonest: whole.responses[dishonest][:, :75]},
        secrets=replace(whole.secrets, tracked=np.arange(5)),
    )
    found, expected = audited(cut, protocols=["target"]), audited(whole, protocols=["target"])
    rows, complete = found.tables["sample_leakage"], expected.tables["sample_leakage"]
    assert rows["advantage"].equals(complete["advantage"])
    assert rows["gamma"][:5].to_numpy() == pytest.approx(complete["gamma"][:5].to_numpy(), rel=1e-5)
    assert rows["gamma"][5:].isna().all()
    assert "5 of 20 retained samples" in found.warnings[0]


def test_batches_do_not_change_results(monkeypatch):
    cube = cube_of(generated(secrets=300, own=1.0))
    whole = audited(cube, protocols=["target"]).tables
    monkeypatch.setattr(batches, "BATCH", 128)
    for name, rows in audited(cube, protocols=["target"]).tables.items():
        pd.testing.assert_frame_equal(rows, whole[name], rtol=1e-3, atol=1e-5)


def test_small_pools_cut_the_budget_and_say_so():
    cube = cube_of(generated(validation=5, forget=0))
    orders, warnings = draw_orders(cube, AuditSettings(), 0)
    assert {name: order.shape for name, order in orders.items()} == {"random": (30, 5), "target": (30, 5)}
    assert [warning.split(":")[0] for warning in warnings] == [
        "The random protocol stops at T = 5, not 30",
        "The forget protocol was left out",
        "The target protocol stops at T = 6, not 30",
    ]


def test_posteriors_near_certainty_keep_their_signal():
    arrays = generated(secrets=20, own=4.0)
    arrays["honest"] += 20
    rows = audited(cube_of(arrays), response="posterior").tables["sample_leakage"]
    assert rows["exposure"].mean() > 0.5


def test_shift_share_is_the_part_of_the_honest_change_on_the_forget_set():
    arrays = generated(secrets=2)
    arrays["original"] = arrays["honest"] + 4
    arrays["dishonest"] = arrays["honest"][None] + 1
    shares = shift_shares(cube_of(arrays)).set_index("eta")["shift_share"]
    assert shares.to_dict() == pytest.approx({0: 0, 0.5: 0.75, 1: 1})
