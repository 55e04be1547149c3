import itertools

import pytest

from engine.kinds.surrogates import timing
from engine.kinds.surrogates.dry_run import forecast
from engine.store.reader import Results
from engine.study.loading import load_study
from engine.workfolder.claim import folder_bytes
from engine.workfolder.job import Job
from tests.kinds.surrogates.studies import TINY, contents, sets


def test_a_dry_run_counts_only_what_is_left_and_writes_nothing(tiny, finished):
    before = contents(finished)
    printed = tiny("run", *sets(train__models=40), "--dry-run").stdout
    assert "24 of 40 left to train" in printed
    assert all(word in printed for word in ("Time:", "Memory:", "Disk:", "smallest advantage"))
    assert "--replace" in tiny("run", *sets(seed=1), "--dry-run", code=2).stderr
    assert contents(finished) == before


def test_the_forecast_is_what_the_checkpoints_take_and_how_far_real_decoys_spread(results, unbroken):
    ahead = forecast(load_study(TINY)[0], Job("tiny", results / "tiny.duckdb", results / "tiny.work", "cpu"))
    taken = sum(folder_bytes(path) for path in (unbroken / "tiny.work").iterdir() if path.is_dir())
    assert ahead.work_bytes == pytest.approx(taken, rel=0.15)
    assert not results.exists()
    with Results(unbroken / "tiny.duckdb") as study:
        levels = study.table("decoy_leakage", ["advantage"], percentile=95.0)["advantage"]
    assert ahead.detectable(len(ahead.plan.samples.secret_ids)) == pytest.approx(levels.item(), rel=0.2)


@pytest.mark.parametrize(("overhead", "epoch", "most_spent"), [(0.01, 0.001, 1), (0.2, 3, 10), (1, 500, 30)])
def test_trials_are_extrapolated_past_their_overhead(monkeypatch, overhead, epoch, most_spent):
    now, calls = [0.0], itertools.count()
    monkeypatch.setattr(timing.time, "perf_counter", lambda: now[0])

    def trial(epochs, share):
        compiling = 5 * overhead * (next(calls) == 0)
        now[0] += compiling + overhead + epoch * epochs * share

    assert timing.extrapolate(trial, 30, 0.001) == pytest.approx(overhead + 30 * epoch)
    assert now[0] < most_spent
