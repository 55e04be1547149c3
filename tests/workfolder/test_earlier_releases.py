"""Work folders of earlier releases. Never remake them: mend the code that fails to open them."""

import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
from pydantic_core import to_jsonable_python
from safetensors.numpy import load_file

from engine.kinds.launch import find_runs
from engine.store.record import StoredSettings
from engine.study.audit import AuditSettings
from engine.study.data import ForgetSettings
from engine.study.loading import build_study
from engine.study.section import Formerly, Section
from engine.study.training import TrainSettings
from engine.study.unlearning import UnlearnSettings
from tests.kinds.surrogates.studies import TINY, checkpoints, published, record, sets

FIXTURE = Path(__file__).parents[1] / "fixtures" / "work-format-1" / "first.work"
RELEASED = FIXTURE.parents[1] / "work-3ff7d35"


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
    added = {path.parent for path in after} - {path.parent for path in before}
    assert [folder.name.partition("-")[0] for folder in added] == ["skipping"]
    assert "Calibrating" not in progress
    assert record(results / "first.duckdb").facts.models == 24


def sections(kind=Section):
    for each in kind.__subclasses__():
        yield each
        yield from sections(each)


@pytest.fixture
def other_defaults():
    """A later release, in which keys that the fixtures' study files leave out have other defaults."""

    def rebuild():
        for section in sorted(sections(), key=lambda each: each.__name__.endswith("Study")):
            section.model_rebuild(force=True)

    with pytest.MonkeyPatch.context() as patch:
        for section, key, new in (
            (ForgetSettings, "copies", 7),
            (TrainSettings, "momentum", 0.5),
            (UnlearnSettings, "batch_size", 4),
            (AuditSettings, "auditor", "covariance"),
        ):
            field = section.model_fields[key]
            patch.setattr(field, "metadata", [*field.metadata, Formerly(field.default)])
            patch.setattr(field, "default", new)
        rebuild()
        yield
    rebuild()


@pytest.fixture
def released(results):
    with tarfile.open(RELEASED / "work.tar.xz") as packed:
        packed.extractall(results)


def test_a_default_that_changed_since_the_release_says_what_it_was():
    def plain(value):
        return value.model_dump(mode="json", exclude_unset=True) if isinstance(value, Section) else value

    today = {section.__name__: section for section in sections()}
    for name, defaults in json.loads((RELEASED / "defaults.json").read_text()).items():
        first = {key: to_jsonable_python(plain(today[name].defaults(key)[0])) for key in defaults}
        assert first == defaults, f"Keep the old default of {name} in its type: Annotated[…, Formerly(old)]"


@pytest.mark.parametrize("name", ["loans", "attribute"])
@pytest.mark.usefixtures("released", "other_defaults")
def test_the_releases_study_files_resume_whole_under_other_defaults(command, results, name):
    before = checkpoints(results / f"{name}.work")
    command("run", RELEASED / f"{name}.toml", "--device", "cpu")
    assert before
    after = checkpoints(results / f"{name}.work")
    assert {path: each for path, each in after.items() if "skipping" not in path.parent.name} == before
    assert record(results / f"{name}.duckdb").settings.given["unlearn"]["batch_size"] == 128


@pytest.mark.usefixtures("other_defaults")
def test_only_a_study_that_was_begun_keeps_an_earlier_default(work, results):
    def settings(spec, name, *overrides, replace=False):
        [(study, _, _)] = find_runs(str(spec), overrides, results, name, None, replace)
        return study.forget.copies, study.train.momentum, study.audit.auditor

    assert settings(TINY, "first") == settings("first", None) == (0, 0.9, "auto")
    assert settings(TINY, "first", "forget.copies=2") == (2, 0.9, "auto")
    assert settings(TINY, "new") == settings(TINY, "first", replace=True) == (7, 0.5, "covariance")


@pytest.mark.usefixtures("other_defaults")
def test_stored_settings_that_lack_a_key_have_its_first_default():
    stored = StoredSettings({"kind": "surrogates", "audit": {"repeats": 2}})
    assert stored.audit.auditor == build_study(stored.given).audit.auditor == "auto"
    twins = build_study({"kind": "twins"}, begun={"kind": "twins"})
    assert (twins.forget.copies, twins.model.activation) == (0, "tanh")
