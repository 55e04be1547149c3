"""A work folder from the first release. Never remake it: mend the code that fails to open it."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

from tests.kinds.surrogates.studies import checkpoints, published, record, sets

FIXTURE = Path(__file__).parents[1] / "fixtures" / "work-format-1" / "first.work"


@pytest.fixture
def work(results):
    return shutil.copytree(FIXTURE, results / FIXTURE.name)


def test_it_is_listed_and_audited_as_it_is(command, work, results):
    assert "first" in command("list").stdout
    before = checkpoints(work)
    command("audit", "first")
    assert checkpoints(work) == before
    responses = published(results / "first.duckdb")["responses"].query("method == 'ga' and eta == 1")
    stored = [load_file(path)["1.0/margins"] for path in sorted(work.glob("unlearned-*/*"))]
    assert len(responses) == 16 * 160
    assert sorted(responses["response"]) == sorted(np.concatenate(stored).ravel())


def test_it_resumes_and_grows_without_redoing_anything(command, work, results):
    [last] = work.glob("unlearned-*/00008-*")
    last.unlink()
    before = checkpoints(work)
    progress = command("run", "first", *sets(train__models=24), "--device", "cpu").stderr
    after = checkpoints(work)
    assert before.items() < after.items()
    assert {path.parent for path in after} == {path.parent for path in before}
    assert "Calibrating" not in progress
    assert record(results / "first.duckdb").facts.models == 24
