import sys
import textwrap

import pytest

from engine.user_code.loading import unload


def pytest_configure(config):
    config.addinivalue_line("markers", "gpu: needs a CUDA device")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("needs a CUDA device")


@pytest.fixture
def code(tmp_path, monkeypatch):
    """Write a user's file, and give the name of its function `own`."""
    monkeypatch.setattr(sys, "path", list(sys.path))

    def write(text, file="mine.py"):
        path = tmp_path / file
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("import torch; from torch import nn\n" + textwrap.dedent(text))
        return f"{path}:own"

    yield write
    unload()
