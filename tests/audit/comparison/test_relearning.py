import numpy as np
import pytest

from engine.audit.comparison.relearning import relearning_table

UNSEEN, FORGOTTEN = 30, 12


def table(seed, trace=2.0, control=0.0):
    """`hiding` leaves a tenth of the trace, and 0.6 after relearning. `damaging` lowers all texts."""
    random = np.random.default_rng(seed)
    texts, forgotten = random.normal(-5, 1, UNSEEN + FORGOTTEN), np.arange(UNSEEN + FORGOTTEN) >= UNSEEN
    drift = random.normal(0, 0.3, len(texts))

    def models(share, shift=0.0):
        return texts + shift + share * trace * forgotten + random.normal(0, 0.3, (16, len(texts)))

    unlearned = {"trained": models(1), "retrain": models(0), "hiding": models(0.1), "damaging": models(1, -3)}
    relearned = {
        "retrain": models(control, drift),
        "hiding": models(0.6, drift),
        "damaging": models(1, drift),
    }
    return relearning_table(unlearned, relearned, UNSEEN).set_index("method")


def test_the_shares_are_the_planted_ones_and_their_intervals_hold_them():
    tables = [table(seed) for seed in range(60)]
    planted = [("hiding", "left", 0.1), ("hiding", "relearned", 0.6), ("hiding", "returned", 0.5)]
    planted += [("damaging", "left", 1), ("damaging", "returned", 0), ("retrain", "returned", 0)]
    for method, stage, share in planted:
        name = f"trace_{stage}"
        value, low, high = np.array(
            [each.loc[method, [name, f"{name}_low", f"{name}_high"]] for each in tables]
        ).T
        assert value.mean() == pytest.approx(share, abs=0.02)
        assert np.mean((low <= share) & (share <= high)) >= 0.95 and np.mean(high - low) < 0.3


def test_the_control_fails_if_retrained_models_do_learn_the_texts():
    assert table(0, control=0.3).loc["retrain", "trace_returned_low"] > 0


def test_there_are_no_shares_of_a_trace_that_was_never_seen():
    assert sum(len(table(seed, trace=0)) > 0 for seed in range(20)) <= 1
