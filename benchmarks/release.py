"""The time of `quick` and of its audit, against an earlier commit's. It needs a git checkout.

python -m benchmarks.release

Each round runs the whole study at both commits, then audits it again here with the diagonal rule, which is
the only auditor of the first release. An audit's time is the one that its results file records: all of the
scoring, and none of the start-up or writing.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from engine.store.reader import Results

HERE = Path(__file__).parents[1]


def timed(tree: Path, results: Path, *command: str) -> tuple[float, float]:
    """The seconds of a command with the code in `tree`, and of its audit alone."""
    started = time.perf_counter()
    arguments = [sys.executable, "-m", "unlearn_audit", *command, "--results", str(results)]
    subprocess.run(arguments, cwd=tree, check=True, capture_output=True)
    seconds = time.perf_counter() - started
    with Results(results / "quick.duckdb") as found:
        return seconds, found.record.timings["audit"]


def one_round(earlier: Path, folder: Path) -> dict[str, float]:
    whole_then, audit_then = timed(earlier, folder / "then", "run", "quick")
    whole, _ = timed(HERE, folder / "now", "run", "quick")
    _, audit = timed(HERE, folder / "now", "audit", "quick", "--replace", "--set", "audit.auditor=diagonal")
    return {
        "whole then, s": whole_then,
        "whole now, s": whole,
        "whole, ratio": whole / whole_then,
        "audit then, s": audit_then,
        "diagonal audit now, s": audit,
        "audit, ratio": audit / audit_then,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--commit", default="a1a8d5d")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        earlier = Path(name) / "earlier"
        subprocess.run(["git", "clone", "--quiet", "--no-checkout", HERE, earlier], check=True)
        subprocess.run(["git", "checkout", "--quiet", options.commit], cwd=earlier, check=True)
        rounds = pd.DataFrame([one_round(earlier, Path(name) / str(each)) for each in range(options.rounds)])
    rounds.loc["median"] = rounds.median()
    print(rounds.round(2).to_string())


if __name__ == "__main__":
    main()
