import json

import pytest
import sklearn.datasets

from engine.study.loading import load_study
from engine.study.paths import portable
from engine.workfolder.changes import changes
from engine.workfolder.lock import locked
from engine.workfolder.status import work_statuses
from tests.kinds.surrogates.studies import SMALL_CONVEX, TINY, checkpoints, contents, record, sets


@pytest.mark.parametrize("cleaned", [False, True])
def test_other_settings_under_a_taken_name_are_refused_by_key(tiny, command, finished, cleaned):
    if cleaned:
        command("clean", "tiny")
    before = contents(finished)
    message = tiny("run", *sets(seed=1, train__epochs=4, audit__repeats=2), code=2).stderr
    assert "seed: was 0, now 1" in message and "train.epochs: was 3, now 4" in message
    assert "--replace" in message and "audit.repeats" not in message
    assert contents(finished) == before


def test_fewer_models_or_methods_need_replace(tiny, finished):
    tiny("run", *sets(train__models=24))
    assert "train.models: was 24, now 16" in tiny("run", code=2).stderr
    assert (
        "unlearn.methods" in tiny("run", *sets(train__models=24, unlearn__methods="[salun]"), code=2).stderr
    )


def test_replace_keeps_what_fits_and_drops_the_rest(tiny, finished):
    before = checkpoints(finished / "tiny.work")
    tiny("run", *sets(unlearn__strength=0.25), "--replace")
    after = checkpoints(finished / "tiny.work")
    assert {path.parts[0].partition("-")[0] for path in before.keys() & after} == {"trained", "answered"}
    assert len(after) == len(before)
    assert "unlearn.strength: was 0.25, now 0.5" in tiny("run", code=2).stderr


@pytest.mark.parametrize("wrong", ["forget.size=5000", "data.source=absent.csv", "model.kind=absent.py:net"])
def test_replacing_with_an_invalid_study_loses_nothing(tiny, finished, wrong):
    before = contents(finished)
    tiny("run", "--set", wrong, "--replace", code=2)
    assert contents(finished) == before


def test_replace_given_to_the_first_stage_holds_for_the_later_ones(tiny, finished):
    tiny("train", *sets(seed=1), "--replace")
    assert record(finished / "tiny.duckdb").settings.seed == 0
    tiny("unlearn", *sets(seed=1))
    tiny("audit", *sets(seed=1))
    assert record(finished / "tiny.duckdb").settings.seed == 1


def test_settings_that_no_checkpoint_depends_on_yet_may_change(tiny):
    assert "train.learning_rate" in tiny("train", *sets(train__learning_rate=1e30), code=2).stderr
    tiny("train")
    tiny("unlearn", *sets(unlearn__epochs=4))
    assert "unlearn.epochs: was 4, now 2" in tiny("unlearn", code=2).stderr


def test_a_study_of_another_kind_takes_the_name_only_with_replace(command, finished):
    convex = ["run", *SMALL_CONVEX, "--name", "tiny"]
    assert 'kind: was "surrogates", now "convex"' in command(*convex, code=2).stderr
    command(*convex, "--replace")
    assert not (finished / "tiny.work").exists()
    assert 'kind: was "convex", now "surrogates"' in command("run", TINY, code=2).stderr
    assert "one go" in command("train", "convex", code=2).stderr


def test_a_file_that_is_not_ours_is_not_overwritten(tiny, results):
    results.mkdir()
    (results / "tiny.duckdb").write_text("somebody's notes, at some length")
    assert "--replace" in tiny("run", code=2).stderr
    assert (results / "tiny.duckdb").read_text().startswith("somebody")


def test_a_second_writer_is_refused_and_the_first_shows_as_live(tiny, command, finished):
    with locked(finished, "tiny"):
        assert [status.live for status in work_statuses(finished)] == [True]
        assert "Another process" in tiny("run", code=2).stderr
        assert "Another process" in command("clean", "tiny", code=2).stderr
    assert [(status.live, status.published) for status in work_statuses(finished)] == [(False, True)]


@pytest.mark.parametrize("name", ["../up", "example-mine", "", "a/b"])
def test_a_name_that_is_no_plain_file_name_is_refused(tiny, results, name):
    assert "--name" in tiny("run", "--name", name, code=2).stderr
    assert not results.exists()


def test_clean_removes_the_work_folder_and_nothing_else(command, finished):
    assert "Removed" in command("clean", "tiny").stdout
    assert [path.name for path in contents(finished)] == ["tiny.duckdb"]
    assert "no checkpoints" in command("clean", "tiny").stdout
    assert "no work folder" in command("clean", "tinny", code=2).stderr


def test_a_work_folder_of_a_newer_format_is_left_alone(tiny, finished):
    (finished / "tiny.work" / "study.json").write_text(json.dumps({"format": 99}))
    before = contents(finished)
    assert "format 99" in tiny("run", "--replace", code=2).stderr
    assert contents(finished) == before


def test_a_key_that_stored_settings_lack_counts_as_its_default():
    stored = portable(load_study(TINY)[0])
    del stored["train"]["momentum"]
    assert changes(stored, portable(load_study(TINY)[0])) == []
    [change] = changes(stored, portable(load_study(TINY, ["train.momentum=0.5"])[0]))
    assert str(change) == "train.momentum: was 0.9, now 0.5"


@pytest.mark.parametrize("cleaned", [False, True])
def test_data_that_changed_behind_the_same_settings_is_refused(tiny, command, finished, monkeypatch, cleaned):
    if cleaned:
        command("clean", "tiny")
    digits = sklearn.datasets.load_digits()
    digits.target = digits.target[::-1]
    monkeypatch.setattr("sklearn.datasets.load_digits", lambda: digits)
    assert "data.source: the content of" in tiny("run", code=2).stderr
