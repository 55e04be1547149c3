import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from engine.models.training.factory import make_feed
from engine.models.training.feed import RowSets, random_bits
from engine.tasks.known import DEFAULT
from tests.models.training.toys import toy_setup

FEED = make_feed(toy_setup())


@given(st.lists(st.integers(1, 60), min_size=1, max_size=4), st.integers(1, 70))
def test_an_epoch_holds_each_of_a_models_rows_once_and_no_others(counts, size):
    rows = [np.arange(count) + 70 * index for index, count in enumerate(counts)]
    batches = list(FEED.epoch(RowSets.of(rows, "cpu"), size, range(len(rows))))
    for index, own in enumerate(rows):
        seen = torch.cat([batch.rows[index] for batch in batches]).numpy()
        weights = torch.cat([batch.weights[index] for batch in batches]).numpy()
        assert sorted(seen[weights > 0]) == list(own)
        assert set(seen) == set(own)
        assert weights[weights > 0] == pytest.approx(1 / min(size, len(own)))
        assert [index in batch.idle for batch in batches] == [not b.weights[index].any() for b in batches]


def test_every_order_is_as_likely_as_another():
    (batch,) = FEED.epoch(RowSets.of([np.arange(4)] * 6000, "cpu"), 4, range(6000))
    _, counts = np.unique(batch.rows.numpy(), axis=0, return_counts=True)
    assert len(counts) == 24
    assert chisquare(counts).pvalue > 0.001


def test_the_bits_are_splitmix64s(monkeypatch):
    monkeypatch.setattr("engine.models.training.feed.derive_seed", lambda *_: 0)
    from_seed_zero = [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4, 0x06C45D188009454F]
    assert random_bits([0], torch.arange(1, 4))[0].tolist() == [word >> 1 for word in from_seed_zero]


def test_augmenting_gives_every_flip_and_shift_and_nothing_else():
    setup = toy_setup(augment=("flip", "shift"))
    (batch,) = make_feed(setup).epoch(RowSets.of([np.zeros(300, int)], "cpu"), 300, [0])
    image = (setup.dataset.features[0].astype(np.float32) - 128) / 64
    padded = [np.pad(side, ((0, 0), (1, 1), (1, 1)), "edge") for side in (image, image[..., ::-1])]
    wanted = {side[:, y : y + 8, x : x + 8].tobytes() for side in padded for y in range(3) for x in range(3)}
    assert {seen.tobytes() for seen in batch.inputs[0].numpy()} == wanted


def test_a_margin_survives_a_posterior_that_rounds_to_one():
    logits = torch.tensor([[[90.0], [0.0], [0.0]]])
    assert DEFAULT.network_responses(logits, torch.tensor([[0]])).item() == pytest.approx(90 - np.log(2))
