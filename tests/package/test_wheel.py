"""The wheel, unpacked and used from a folder that holds a user's own engine.py, app.py and pages/."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from unlearn_audit import __version__

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True
    )
    (wheel,) = folder.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    wheel.unlink()
    return folder


@pytest.fixture
def python(site, tmp_path):
    (tmp_path / "engine.py").write_text("MINE = True\n")
    for name in ("app.py", "pipelines.py", "pages/__init__.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("raise SystemExit('a file of the user was imported')\n")

    def run(*arguments, **variables):
        environment = os.environ | {"PYTHONPATH": str(site), "UNLEARN_AUDIT_RESULTS": "results"} | variables
        done = subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8"
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_it_adds_one_importable_name_and_holds_every_file_that_the_product_reads(site):
    assert {path.name for path in site.iterdir()} == {
        "unlearn_audit",
        f"unlearn_audit-{__version__}.dist-info",
    }
    for folder in ("engine", "pages", "pipelines", "data", ".streamlit"):
        for path in (ROOT / folder).rglob("*"):
            if path.is_file() and "__pycache__" not in path.parts:
                assert (site / "unlearn_audit/_source" / path.relative_to(ROOT)).is_file()
    assert (site / "unlearn_audit/_source/app.py").is_file()


def test_the_command_runs_a_study_and_reads_the_examples(python):
    assert __version__ in python("-m", "unlearn_audit", "--version")
    small = [
        f"--set={each}"
        for each in (
            "train.models=16",
            "train.epochs=2",
            "unlearn.strength=0.02",
            "audit.repeats=1",
            "data.subsample=600",
            "data.validation=100",
            "forget.sizes=[]",
            "audit.max_budget=3",
            "audit.decoys=1000",
        )
    ]
    assert "Findings of quick" in python("-m", "unlearn_audit", "run", "quick", *small)
    listed = python("-m", "unlearn_audit", "list")
    assert "quick" in listed
    assert "example-quick" in listed


def test_it_runs_a_canary_audit_and_an_estimator_study(python):
    loans, owner = (ROOT / "docs/examples" / name for name in ("loans.csv", "canary_owner.py"))
    script = f"""
import json, sys, unlearn_audit as ua
columns = {{"label": "repaid", "id": "customer_id"}}
ua.canary_new({str(loans)!r}, "canaries", pairs=100, marked=True, seed=0, **columns)
ua.ask("canaries", "lazy.csv", function={f"{owner}:before"!r})
settings = {{f"data.{{key}}": value for key, value in columns.items()}} | {{
    "data.source": {str(loans)!r}, "data.validation": 80, "model.kind": "logistic", "train.models": 16,
    "unlearn.methods": ["retrain"], "forget.sizes": [], "audit.protocols": ["forget"], "audit.repeats": 1,
}}
people = len(ua.run("quick", settings, progress=False).samples())
print(json.dumps([ua.canary_verdict("canaries", "lazy.csv")["verdict"], people, "torch" in sys.modules]))
"""
    assert json.loads(python("-c", script)) == ["remembered", 270, False]


def test_the_api_leaves_the_users_engine_alone(python, site):
    script = (
        "import engine, unlearn_audit as ua; study = ua.open('example-quick'); "
        "print(engine.MINE, study.path, len(study.pareto()))"
    )
    mine, path, rows = python("-c", script).split()
    assert mine == "True"
    assert Path(path).is_relative_to(site)
    assert int(rows) > 0


def test_the_shell_completes_commands_and_study_names(python):
    def complete(line):
        words = {"COMP_WORDS": line, "COMP_CWORD": str(len(line.split()) - 1)}
        printed = python("-m", "unlearn_audit", _UNLEARN_AUDIT_COMPLETE="bash_complete", **words)
        return [row.split(",")[1] for row in printed.split()]

    assert complete("unlearn-audit par") == ["pareto"]
    assert complete("unlearn-audit run qui") == ["quick"]
    assert complete("unlearn-audit samples example-q") == ["example-quick"]
