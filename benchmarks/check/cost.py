"""What a check costs beyond its fits: `python -m benchmarks.check.cost ACS.csv.gz`.

The whole command is timed against its 16 fits in a bare pool of as many processes, with each side's start-up
measured apart. Then a recipe that costs nothing leaves only our own share, at one size and at ten times it.
"""

import os
import runpy
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from joblib import Parallel, delayed
from sklearn.dummy import DummyClassifier

import unlearn_audit as ua
from engine.verdict.check.check import REFERENCES

from ..acs_owner import EXAMPLES, ID, LABEL

ROWS, ERASED = 8_000, 40
OWNER = """
from sklearn.dummy import DummyClassifier
def nothing(seed): return DummyClassifier()
def predict(rows): return (0.1 + 0.8 * rows["AGEP"] / 100).to_numpy()
"""


def write_tables(acs: Path, rows: int, folder: Path) -> None:
    table = pd.read_csv(acs, na_values=["N"]).dropna(subset="PINCP")
    table = table.sample(rows + ERASED + 1_000, replace=True, random_state=0)
    table = table.assign(**{LABEL: table["PINCP"] > 50_000, ID: range(len(table))})
    # So that rows drawn twice are not twins.
    table["DENSITY"] += table[ID] / 1e3
    table = table.drop(columns=["PINCP", "PINCP_DECILE", "POVPIP", "PWGTP", "WGTP"])
    for name, part in {
        "erased": table[:ERASED],
        "table": table[ERASED:-1_000],
        "test": table[-1_000:],
    }.items():
        part.to_csv(folder / f"{name}.csv", index=False)


def command(folder: Path, model: str) -> float:
    words = f"table.csv --erased erased.csv --validation test.csv --label {LABEL} --id {ID} --model {model}"
    started = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-m", "unlearn_audit", "check", *words.split(), "--function", "owner.py:predict"],
        cwd=folder,
        capture_output=True,
        text=True,
    )
    assert f'"fits": {REFERENCES}' in done.stdout, done.stderr
    return time.perf_counter() - started


def fit(table: pd.DataFrame, seed: int) -> None:
    runpy.run_path(str(EXAMPLES / "forest.py"))["build"](seed).fit(
        table.drop(columns=[ID, LABEL]), table[LABEL]
    )


def bare_fits(table: pd.DataFrame) -> float:
    with Parallel(-1) as pool:
        pool(delayed(fit)(table[:50], seed) for seed in range(4))
        started = time.perf_counter()
        pool(delayed(fit)(table, seed) for seed in range(REFERENCES))
        return time.perf_counter() - started


def own_share(folder: Path) -> tuple[float, float]:
    """CPU seconds and the peak of traced megabytes, in this process."""

    def run() -> None:
        files = (folder / f"{name}.csv" for name in ("table", "erased"))
        given: dict[str, Any] = {
            "validation": folder / "test.csv",
            "function": f"{folder / 'owner.py'}:predict",
        }
        ua.check(
            *files, label=LABEL, id=ID, model=lambda seed: DummyClassifier(), results=folder / "own", **given
        )

    started = time.process_time()
    run()
    seconds = time.process_time() - started
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak / 1e6


def main() -> None:
    with TemporaryDirectory() as scratch:
        folder, acs = Path(scratch), Path(sys.argv[1])
        (folder / "owner.py").write_text(OWNER)
        write_tables(acs, 200, folder)
        start = command(folder, "owner.py:nothing")
        write_tables(acs, ROWS, folder)
        fits = bare_fits(pd.read_csv(folder / "table.csv"))
        whole = command(folder, f"{EXAMPLES / 'forest.py'}:build")
        print(
            f"start-up {start:.1f} s, fits {fits:.1f} s, check {whole:.1f} s: {(whole - start) / fits:.2f}×"
        )
        os.environ["LOKY_MAX_CPU_COUNT"] = "1"
        own_share(folder)
        small = own_share(folder)
        write_tables(acs, 10 * ROWS, folder)
        for name, one, ten in zip(("seconds", "megabytes"), small, own_share(folder), strict=True):
            print(f"our own {name}: {one:.1f}, and {ten:.1f} at ten times the rows: {ten / one:.1f}×")


if __name__ == "__main__":
    main()
