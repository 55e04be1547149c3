import re
import sys
from pathlib import Path

import pytest

import engine
from engine.errors import UserError
from engine.study.code_files import sources
from engine.study.paths import code_hash
from engine.user_code.loading import load_function, unload


@pytest.fixture
def project(code):
    """Siblings under names of ours, reached in every way, and a file that nothing imports."""
    code("import pages.deep\nWIDTH = pages.deep.WIDTH + 1", "engine.py")
    code("from . import base\nWIDTH = base.WIDTH + 1", "pages/deep.py")
    code("WIDTH = 5", "pages/base.py")
    code("", "unused.py")
    return code("def own():\n import engine\n return engine.WIDTH", "my-model.v2.py")


def test_a_file_imports_its_own_siblings_under_names_that_we_use(project):
    assert load_function(project)() == 7
    assert sys.modules["engine"] is engine


def test_two_folders_keep_their_own_siblings(code):
    for folder in "ab":
        code(f"NAME = {folder!r}", f"{folder}/layers.py")
    names = [code("from layers import NAME\ndef own(): return NAME", f"{folder}/mine.py") for folder in "ab"]
    assert [load_function(name)() for name in names] == ["a", "b"]


def test_an_edited_sibling_counts_as_new_code_from_the_next_study_on(project, code):
    before = code_hash(project)
    load_function(project)()
    code("WIDTH = 9", "unused.py")
    assert code_hash(project) == before
    code("WIDTH = 6", "pages/base.py")
    assert code_hash(project) != before
    assert load_function(project)() == 7
    unload()
    assert load_function(project)() == 8


def test_the_sources_alone_run_on_another_machine(project, tmp_path):
    found = sources(Path(project.removesuffix(":own")))
    assert "unused.py" not in found
    for name, content in found.items():
        (tmp_path / "far" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "far" / name).write_bytes(content)
    assert load_function(f"{tmp_path}/far/my-model.v2.py:own")() == 7


@pytest.mark.parametrize(
    ("text", "files", "ending"),
    [
        ("import broken", ["mine.py", "broken.py"], "ZeroDivisionError: division by zero"),
        ("def own(:", ["mine.py"], "SyntaxError"),
        ("import absent_package", ["mine.py"], "No module named 'absent_package'"),
        ("raise SystemExit(1)", ["mine.py"], '__name__ == "__main__"'),
    ],
)
def test_a_failing_import_shows_the_users_frames_alone(code, text, files, ending):
    code("1 / 0", "broken.py")
    with pytest.raises(UserError, match=ending) as caught:
        load_function(code(text))
    assert [Path(file).name for file in re.findall(r'File "(.*)"', str(caught.value))] == files


@pytest.mark.parametrize(
    ("key", "text"),
    [
        ("model.kind={}", "class own(nn.LazyLinear):\n def forward(self, x): return x.nothing"),
        ("unlearn.methods=[{!r}]", "def own(model, forget):\n for x, y in forget: model(x).nothing"),
    ],
)
def test_a_failure_stops_the_command_before_training_with_the_users_traceback(command, code, key, text):
    output = command("run", "quick", "--set", key.format(code(text)), code=2).output
    assert [Path(file).name for file in re.findall(r'File "(.*)"', output)] == ["mine.py"]
    assert "no attribute 'nothing'" in output
    assert "Training" not in output
