import signal

import pytest

from engine.workfolder.status import work_statuses
from tests.kinds.surrogates.mishaps import kill_while_saving, limit_file_size, signal_during, suffer
from tests.kinds.surrogates.studies import TINY, assert_same_results, checkpoints, sets


@pytest.fixture
def attempt(results, tmp_path):
    def run(mishap, value, *more):
        arguments = ["run", TINY, "--group-size", 8, "--device", "cpu", "--results", results, *more]
        return suffer(mishap, value, arguments, tmp_path / "log"), (tmp_path / "log").read_text()

    return run


def temporary_files(results):
    return [path.name for path in results.rglob(".*") if path.suffix != ".lock"]


def test_a_run_killed_at_every_save_in_turn_ends_as_an_unbroken_one(attempt, results, unbroken):
    # Each attempt saves one more file, and is killed while it writes the next.
    kills, earlier = 0, {}
    while (code := attempt(kill_while_saving, 2)[0]) == -signal.SIGKILL:
        kills += 1
        assert temporary_files(results)
        assert not (results / "tiny.duckdb").exists()
        saved = checkpoints(results / "tiny.work")
        assert earlier.items() <= saved.items()
        earlier = saved
        assert kills < 20
    assert code == 0
    assert kills >= len(checkpoints(unbroken / "tiny.work"))
    assert not temporary_files(results)
    assert_same_results(results / "tiny.duckdb", unbroken / "tiny.duckdb")


@pytest.mark.parametrize(("number", "code"), [(signal.SIGKILL, -signal.SIGKILL), (signal.SIGINT, 130)])
def test_a_run_stopped_in_each_stage_resumes(attempt, tiny, results, unbroken, number, code):
    for stage, saved in (("Training", 1), ("Unlearning with", 5), ("Auditing", 10)):
        exit_code, log = attempt(signal_during, (stage, number))
        assert exit_code == code
        assert "Traceback" not in log
        assert ("same command resumes" in log) == (number == signal.SIGINT)
        assert len(checkpoints(results / "tiny.work")) == saved
        [status] = work_statuses(results)
        assert status.stage.startswith(stage)
        assert not status.live and not status.published
    tiny("run")
    assert_same_results(results / "tiny.duckdb", unbroken / "tiny.duckdb")


def test_a_full_disk_is_named_and_loses_no_finished_work(attempt, tiny, results, unbroken):
    work = unbroken / "tiny.work"
    weights = max(path.stat().st_size for path in work.glob("trained-*/*"))
    largest = max(path.stat().st_size for path in work.rglob("*.*"))
    for limit, culprit in ((weights - 1, "tiny.work"), (largest + 1000, "tiny.duckdb")):
        code, log = attempt(limit_file_size, limit)
        assert code == 2
        assert "Could not write" in log and culprit in log.splitlines()[-1]
        assert "Traceback" not in log
        assert not (results / "tiny.duckdb").exists()
        assert not temporary_files(results)
    kept = checkpoints(results / "tiny.work")
    tiny("run")
    assert kept == checkpoints(results / "tiny.work")
    assert_same_results(results / "tiny.duckdb", unbroken / "tiny.duckdb")


def test_a_kill_while_publishing_again_leaves_the_earlier_results(attempt, finished):
    before = (finished / "tiny.duckdb").read_bytes()
    assert attempt(kill_while_saving, 1, *sets(audit__repeats=2))[0] == -signal.SIGKILL
    assert (finished / "tiny.duckdb").read_bytes() == before


def test_checkpoints_cut_short_by_a_copy_are_made_again(tiny, finished, unbroken):
    work = finished / "tiny.work"
    for pattern in ("trained-*/00008*", "unlearned-*/00000*", "roster-*", "previews-*", "strength-*"):
        [path] = work.glob(pattern)
        path.write_bytes(path.read_bytes()[:-20])
    tiny("run")
    assert_same_results(finished / "tiny.duckdb", unbroken / "tiny.duckdb")
