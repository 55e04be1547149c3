"""Saving and reading the weights of a Purchase-100 study, against plain writes and reads of as many bytes.

python -m benchmarks.checkpoints [--models 128] [--folder DIR]
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import numpy as np

from engine.kinds.surrogates.checkpoint_format import pack_trained, read_weights
from engine.workfolder.checkpoints import Checkpoint, Series

WIDTHS, SECRETS = (600, 1024, 1024, 1024, 1024, 100), 196_000


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=int, default=128)
    parser.add_argument("--folder", type=Path, help="On the disk to measure.")
    arguments = parser.parse_args()
    models, random = range(arguments.models), np.random.default_rng(0)
    weights = {
        f"{layer}.weight": random.random((len(models), outputs, inputs), np.float32)
        for layer, (inputs, outputs) in enumerate(pairwise(WIDTHS))
    }
    checkpoint = Checkpoint(pack_trained(weights, np.zeros((len(models), SECRETS), bool)))
    with tempfile.TemporaryDirectory(dir=arguments.folder) as scratch:
        plain, series = Path(scratch, "plain"), Series(Path(scratch, "series"))

        def write_plain() -> None:
            with plain.open("wb") as file:
                for array in checkpoint.arrays.values():
                    file.write(array.data)
                file.flush()
                os.fsync(file.fileno())

        times = {
            "save": (seconds(write_plain), seconds(lambda: series.save(models, checkpoint))),
            "read": (seconds(plain.read_bytes), seconds(lambda: read_weights(series, models))),
        }
        print(f"{len(models)} models, {plain.stat().st_size / 1e9:.2f} GB")
    for what, (baseline, ours) in times.items():
        print(f"{what}: {ours:.2f} s, {ours / baseline:.2f}× the plain {baseline:.2f} s")


if __name__ == "__main__":
    main()
