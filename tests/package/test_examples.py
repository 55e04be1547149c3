import re

import pytest

from engine.locations import EXAMPLES
from engine.store.catalog import results_files
from engine.store.reader import Results
from engine.wording.findings import findings

FILES = sorted(EXAMPLES.glob("*.duckdb"))


def test_the_examples_stay_under_25_mb():
    assert 0 < sum(path.stat().st_size for path in FILES) < 25_000_000


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_each_example_opens_has_its_command_and_names_no_folder(path):
    assert f"{path.name}:" in (EXAMPLES / "Makefile").read_text()
    with Results(path) as study:
        assert findings(study)
        assert not re.search(r'["\s]/\w+/', study.record.model_dump_json())


def test_a_new_user_sees_the_quick_example_first(tmp_path):
    assert next(iter(results_files(tmp_path))) == "example-quick"
