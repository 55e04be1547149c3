"""Without the key, the dashboard shows studies of public data and nothing of the others."""

import shutil

import pytest

from engine.dashboard_key import KEY_FILE, dashboard_key, is_key
from engine.progress import SILENT
from engine.workfolder.lock import locked
from engine.workfolder.status import RecordedProgress
from pages.widgets.links import PLACES
from tests.pages.test_pages import words


@pytest.fixture
def folder(studies, results):
    results.mkdir()
    for name, stored in {"digits": "digits", "zzown": "groups", "zzimport": "shadows"}.items():
        shutil.copy(studies / f"{stored}.duckdb", results / f"{name}.duckdb")
    (results / "zzbroken.duckdb").write_text("no database")
    with locked(results, "zzrunning"):
        RecordedProgress(SILENT, results / "zzrunning.work", "surrogates").start("Training", 2)
        yield results


def sent(test):
    """All that goes to the browser, tables included."""
    parts = [node for block in (test.main, test.sidebar) for node in block if hasattr(node, "proto")]
    return "".join([*(str(node.proto) for node in parts), *(each.value.to_csv() for each in test.dataframe)])


@pytest.mark.parametrize("address", PLACES)
def test_a_locked_study_looks_like_one_that_does_not_exist(page, folder, address):
    def said(study, key):
        return words(page(address, folder, study=study, key=key)).replace(study, "")

    assert said("zzown", "") == said("zzimport", "é" * 48) == said("zznone", "")
    assert "needs the key" in said("zzown", "")


@pytest.mark.parametrize("address", ["overview", "compare"])
def test_no_list_names_a_locked_study(page, folder, address):
    assert all(name in sent(page(address, folder, study="digits")) for name in ("zzown", "zzrunning"))
    test = page(address, folder, key="")
    assert test.query_params["study"] in ("digits", ["digits"]) and not test.error
    assert "zz" not in sent(test).replace("Some studies", "")


def test_a_locked_study_cannot_be_compared_with_an_open_one(page, folder):
    assert "loans" in sent(page("compare", folder, study="digits", other="zzown"))
    assert "loans" not in sent(page("compare", folder, study="digits", other="zzown", key=""))


def test_the_key_lasts_unless_others_could_read_it(results):
    key = dashboard_key(results)
    assert is_key(results, key) and not is_key(results, key[:-1]) and not is_key(results, "")
    (results / KEY_FILE).chmod(0o644)
    assert not is_key(results, key)
    (results / KEY_FILE).write_text("")
    assert not is_key(results, "")


def test_a_folder_that_cannot_be_written_has_a_key_too(tmp_path):
    (tmp_path / "file").touch()
    assert is_key(tmp_path / "file", dashboard_key(tmp_path / "file"))
