import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.audit.blocks import indistinguishable
from engine.data.membership import balanced_columns, team_size
from engine.data.neighbours import nearest_validation
from engine.errors import UserError

PROPERTY = {"column": "CITY", "value": "köln", "shares": (0.3, 0.05)}


@given(st.integers(1, 8), st.integers(1, 20), st.integers(0, 99))
def test_a_block_is_balanced_by_sample_and_by_model(held, teams, seed):
    secrets = teams * team_size(held)
    bits = balanced_columns(np.random.default_rng(seed), secrets, held)
    assert (bits.sum(0) == held).all()
    assert (bits.sum(1) * 8 == secrets * held).all()


def test_every_balanced_column_is_as_likely_as_a_decoy():
    _, counts = np.unique(balanced_columns(np.random.default_rng(0), 70_000, 4), axis=1, return_counts=True)
    assert len(counts) == 70
    assert abs(counts - 1000).max() < 150


@pytest.mark.parametrize("share", [0.125, 0.5, 0.75])
def test_roles_cover_every_row_once_and_bits_match_the_training_sets(prepared, people, share):
    data = prepared(people, share=share, validation=41, tuning=0.1)
    split = data.split
    assert sorted(np.concatenate([split.validation, split.tuning, split.forget, split.retained])) == list(
        range(300)
    )
    assert (len(split.tuning), len(split.forget)) == (30, 10)
    assert "joined the validation set" in data.notes[-1]
    for rows, bits in zip(data.training_rows(range(16)), data.membership.bits(range(16)), strict=True):
        assert sorted(rows) == sorted([*data.membership.own_rows[bits], *split.forget])
        assert len(rows) == share * len(split.retained) + 10 == data.train_size


@pytest.mark.parametrize("secrets", [{}, {"group": "home"}, PROPERTY])
def test_a_model_does_not_depend_on_the_others_asked_for(prepared, people, secrets):
    data = prepared(people, secrets=secrets)
    np.testing.assert_array_equal(data.training_rows(range(32))[5:11], data.training_rows(range(5, 11)))
    assert not np.array_equal(data.training_rows(range(8), pilot=True), data.training_rows(range(8)))
    assert not np.array_equal(data.training_rows(range(8, 16)), data.training_rows(range(8)))
    assert (data.membership.bits(range(32)).reshape(4, 8, -1).sum(1) == 4).all()
    assert not len(indistinguishable(data.membership.bits(range(64))))


def test_a_share_must_be_whole_eighths(prepared, people):
    with pytest.raises(UserError, match=r"nearest is 0\.25"):
        prepared(people, share=0.3)


def test_a_deletion_request_is_the_forget_set_even_in_a_subsample(prepared, people, tmp_path):
    (tmp_path / "erase.txt").write_text("Name\np7\np250\np31\n")
    data = prepared(
        people, {"select": str(tmp_path / "erase.txt"), "sizes": [2, 5], "repeats": 4}, subsample=100
    )
    assert data.dataset.ids[data.split.forget].tolist() == ["p7", "p31", "p250"]
    assert data.dataset.table["name"].tolist() == data.dataset.ids.tolist()
    assert len(data.dataset.ids) == 100
    assert [len(np.intersect1d(subset.rows, data.split.forget)) for subset in data.subsets] == [2] * 4
    assert "forget.sizes 5: skipped" in data.warnings[-1]


@pytest.mark.parametrize("select", ["class:yes", "class:1"])
def test_a_class_is_selected_by_label_or_place(prepared, people, select):
    assert set(people["label"][prepared(people, {"select": select}).split.forget]) == {"yes"}


@pytest.mark.parametrize(
    ("forget", "said"),
    [
        ({"select": "class:maybe"}, "Choose from: no, yes"),
        ({"select": "class:no", "size": 200}, "of class 'no' are left"),
        ({"select": "randm"}, "no such file"),
    ],
)
def test_an_impossible_forget_set_is_refused(prepared, people, forget, said):
    with pytest.raises(UserError, match=said):
        prepared(people, forget)


@pytest.mark.parametrize("share", [0.25, 0.5])
def test_a_group_is_in_or_out_as_a_whole(prepared, people, share):
    data = prepared(people, secrets={"group": "home"}, share=share)
    homes = ("home=" + people["home"]).to_numpy()
    assert homes[data.membership.own_rows].tolist() == data.membership.ids.tolist()
    for rows, bits in zip(data.training_rows(range(16)), data.membership.bits(range(16)), strict=True):
        trained = np.isin(np.arange(300), rows)
        assert all(len(set(trained[homes == home])) == 1 for home in set(homes))
        np.testing.assert_array_equal(trained[data.membership.own_rows], bits)


def test_other_groups_do_not_give_a_group_away(prepared, people):
    people["site"] = [f"s{row % 10}" for row in range(300)]
    bits = prepared(people, secrets={"group": "site", "hold_out": "rows"}).membership.bits(range(2000))
    assert abs(np.corrcoef(bits[:, 0], bits[:, 1:].sum(1))[0, 1]) < 0.08


def test_few_large_groups_need_rows_held_out(prepared, people):
    people["site"] = [f"s{row % 5}" for row in range(300)]
    with pytest.raises(UserError, match='hold_out = "rows"'):
        prepared(people, secrets={"group": "site"})
    assert len(prepared(people, secrets={"group": "site", "hold_out": "rows"}).membership.ids) == 5


def test_regrouping_changes_the_fingerprint_though_the_model_never_sees_the_column(prepared, people):
    secrets = {"group": "home", "hold_out": "rows"}
    shuffled = people.assign(home=people["home"][::-1].to_numpy())
    assert (
        len({prepared(frame, secrets=secrets, drop="home").fingerprint for frame in (people, shuffled)}) == 2
    )


def test_a_property_sets_the_share_at_equal_size(prepared, people):
    membership = prepared(people, secrets=PROPERTY | {"size": 100}).membership
    for rows, (bit,) in zip(membership.retained_rows(range(16)), membership.bits(range(16)), strict=True):
        assert len(set(rows)) == 100
        assert (people["city"][rows] == "Köln").sum() == (30 if bit else 5)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"shares": (0.95, 0.05)}, "cannot supply"),
        ({"size": 240}, "cannot supply.*Lower secrets.size"),
        ({"shares": (0.2, 0.201), "size": 100}, "both come to 20 rows"),
        ({"value": "Koln"}, "Did you mean 'Köln'"),
    ],
)
def test_shares_that_the_data_cannot_supply_are_refused(prepared, people, change, said):
    with pytest.raises(UserError, match=said):
        prepared(people, secrets=PROPERTY | change)


def test_neighbours_are_the_nearest_validation_samples(prepared, people):
    data = prepared(people)
    own, pool = (data.dataset.inputs(rows) for rows in (data.membership.own_rows, data.split.validation))
    distances = np.linalg.norm(own[:, None] - pool, axis=2)
    found = np.take_along_axis(distances, nearest_validation(data, 5), axis=1)
    np.testing.assert_allclose(found, np.sort(distances)[:, :5], atol=1e-4)
    assert nearest_validation(prepared(people, secrets=PROPERTY), 5) is None
