import os

import pytest
from filelock import FileLock
from streamlit.testing.v1 import AppTest

from engine.dashboard_key import dashboard_key
from tests.pages.studies import make_studies


@pytest.fixture(scope="session")
def studies(tmp_path_factory):
    """A results folder with a small study of every kind, made once for all workers. Do not change it."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "every-kind"
    with FileLock(f"{folder}.lock"):
        if not (folder / "made").exists():
            make_studies(folder)
            dashboard_key(folder)
            (folder / "made").touch()
    return folder


@pytest.fixture
def page(studies, monkeypatch, tmp_path):
    """Draw the page at an address without a browser, and check that it raised nothing."""
    monkeypatch.setattr("engine.store.catalog.EXAMPLES", tmp_path / "no-examples")

    def draw(address, folder=studies, **parameters):
        monkeypatch.setenv("UNLEARN_AUDIT_RESULTS", str(folder))
        test = AppTest.from_string(f"from pages.frame import draw\ndraw({address!r})", default_timeout=120)
        test.query_params["key"] = dashboard_key(folder)
        test.query_params.update(
            {name: value if isinstance(value, list) else str(value) for name, value in parameters.items()}
        )
        test.run()
        assert not test.exception, test.exception[0].stack_trace
        return test

    return draw
