import shutil
from pathlib import Path

from tests.pages.test_pages import words

FIXTURE = Path(__file__).parents[1] / "fixtures" / "checks-format-1"


def test_the_history_is_drawn_with_its_latest_certificate_but_only_with_the_key(page, tmp_path):
    folder = shutil.copytree(FIXTURE, tmp_path / "results")
    shown = page("checks", folder)
    assert shown.dataframe[0].value["verdict"].tolist() == ["forgotten"]
    assert "40 erased people are gone" in words(shown)
    locked = page("checks", folder, key="")
    assert "needs the key" in words(locked) and not locked.dataframe
