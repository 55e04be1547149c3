import shutil

import pytest
from click.testing import CliRunner

from pipelines.main import cli
from tests.kinds.surrogates.studies import TINY


@pytest.fixture(scope="session")
def unbroken(tmp_path_factory):
    """A results folder in which the tiny study ran in one go, 8 models to a checkpoint. Read-only."""
    folder = tmp_path_factory.mktemp("unbroken")
    arguments = ["run", str(TINY), "--group-size", "8", "--device", "cpu", "--results", str(folder)]
    outcome = CliRunner().invoke(cli, arguments, catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.output
    return folder


@pytest.fixture
def finished(unbroken, results):
    """This test's results folder, holding the finished tiny study."""
    return shutil.copytree(unbroken, results)


@pytest.fixture
def tiny(command):
    """`unlearn-audit STAGE tiny.toml …`, grouped as in `unbroken`."""

    def run(stage, *arguments, code=0):
        return command(stage, TINY, "--group-size", 8, "--device", "cpu", *arguments, code=code)

    return run
