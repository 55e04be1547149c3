"""The tiny study, and ways to compare what two runs of it published."""

from pathlib import Path

import pandas as pd

from engine.store.reader import Results

TINY = Path(__file__).with_name("tiny.toml")
SMALL_CONVEX = [
    "convex",
    "--set=data.per_class=20",
    "--set=forget.sizes=[]",
    "--set=audit.budgets=[5]",
    "--set=audit.trials=100",
    "--set=audit.sigmas=[0.1]",
]


def sets(**overrides):
    """`sets(train__models=32)` is `--set train.models=32`."""
    return [
        word for key, value in overrides.items() for word in ("--set", f"{key.replace('__', '.')}={value}")
    ]


def published(path):
    with Results(path) as results:
        tables = ("responses", "membership", "endpoints", "sample_leakage", "tradeoff", "alignment")
        return {table: results.query(f"FROM {table} ORDER BY ALL") for table in tables}


def record(path):
    with Results(path) as results:
        return results.record


def assert_same_results(first, second):
    one, other = published(first), published(second)
    for table in one:
        assert len(one[table])
        pd.testing.assert_frame_equal(one[table], other[table], check_exact=True, obj=table)


def checkpoints(work):
    """Each checkpoint with its inode, which changes when the file is written again."""
    return {path.relative_to(work): path.stat().st_ino for path in work.glob("*/[0-9]*.safetensors")}


def contents(folder):
    return {
        path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"
    }
