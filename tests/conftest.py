import gc
import sys

import pytest
from click.testing import CliRunner
from hypothesis import settings

from engine.store.catalog import open_study
from engine.wording.findings import findings
from pipelines.main import cli

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="module")
def _frozen_heap():
    """Spares the collector the libraries' millions of objects. Streamlit calls it after every page."""
    gc.freeze()


@pytest.fixture(autouse=True)
def _main_module():
    """Streamlit's AppTest leaves its script as `__main__`, which a later child process would run again."""
    main = sys.modules["__main__"]
    yield
    sys.modules["__main__"] = main


@pytest.fixture
def results(tmp_path):
    return tmp_path / "results"


@pytest.fixture
def command(results):
    """Run `unlearn-audit ARGS` on this test's results folder, and check its exit code."""

    def run(*arguments, code=0):
        outcome = CliRunner().invoke(
            cli,
            [str(argument) for argument in arguments],
            env={"UNLEARN_AUDIT_RESULTS": str(results)},
            catch_exceptions=False,
        )
        assert outcome.exit_code == code, outcome.output
        return outcome

    return run


@pytest.fixture
def found(results):
    """All the findings and advice of a study in this test's results folder, as one text."""

    def text(name):
        with open_study(results, name) as study:
            return " ".join(findings(study))

    return text
