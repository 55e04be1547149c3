"""Each command runs in a fresh interpreter in which some libraries cannot be imported."""

import json
import subprocess
import sys
from pathlib import Path

from tests.kinds.surrogates.studies import SMALL_CONVEX, TINY, assert_same_results

ROOT = Path(__file__).parents[3]
SCRIPT = """
import json, sys

absent, commands = json.loads(sys.argv[1])

class Absent:
    def find_spec(self, name, path=None, target=None):
        if name in absent:
            tried.append(name)
            raise ModuleNotFoundError(name, name=name)

tried = []
sys.meta_path.insert(0, Absent())
from pipelines.main import cli

for command in commands:
    assert not cli(command, standalone_mode=False)
assert not tried, tried
"""


def without(libraries, *commands):
    given = json.dumps([libraries, commands], default=str)
    done = subprocess.run([sys.executable, "-c", SCRIPT, given], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_training_needs_no_store_and_the_rest_needs_no_torch(results, unbroken):
    where = ["--results", results]
    study = [TINY, "--group-size", "8", "--device", "cpu", *where]
    without(["duckdb", "altair", "streamlit", "ray"], ["train", *study], ["unlearn", *study])
    reference = ROOT / "tests" / "reference" / "cifar10-salun" / "responses.npz"
    cheap = ["--set=audit.repeats=1", "--set=audit.max_budget=2", "--set=audit.decoys=1000"]
    without(
        ["torch", "torchvision", "opacus"],
        ["--help"],
        ["audit", *study],
        ["import", reference, *cheap, *where],
        ["run", *SMALL_CONVEX, *where],
        ["list", *where],
        ["pareto", "tiny", *where],
        ["samples", "tiny", *where],
        ["alignment", "tiny", "--over", "eta", *where],
        ["clean", "tiny", *where],
    )
    assert_same_results(results / "tiny.duckdb", unbroken / "tiny.duckdb")
