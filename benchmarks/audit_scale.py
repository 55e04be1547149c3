"""How the audit's time and memory grow with the number of secrets, and how fast the result filters.

python -m benchmarks.audit_scale [--secrets 196000] [--keep DIR]
"""

import argparse
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from engine.audit.cube import TRAINED, Cube, Endpoint, Probes, Secrets, choose_tracked
from engine.audit.evidence import Evidence
from engine.audit.guide import Guide
from engine.data.membership import BLOCK, balanced_columns
from engine.kinds.surrogates.auditing import audit_and_store
from engine.reading.samples import Band, samples
from engine.reading.view import View
from engine.store.reader import Results
from engine.study.surrogates import ImportedStudy
from engine.wording.headlines import against_decoys, on_other_models

MODELS, VALIDATION, FORGET, TRACKED = 128, 1_000, 1_000, 1_000
ETAS = (0.1, 0.5, 0.9)


def generated_cube(secrets: int) -> Cube:
    """The shape of a Purchase-100 study: 2,000 shared probes and each secret's own, with an exact guide."""
    random = np.random.default_rng(0)
    member = np.vstack([balanced_columns(random, secrets, BLOCK // 2) for _ in range(MODELS // BLOCK)])
    shared, size = VALIDATION + FORGET, np.float32(7 / secrets**0.5)
    tracked = np.arange(len(choose_tracked(secrets, TRACKED, 0)))
    honest = random.standard_normal((MODELS, shared + secrets), np.float32)
    honest[:, shared:] += member * random.exponential(0.5, secrets).astype(np.float32)
    effects = np.empty((secrets, shared), np.float16)
    for start in range(0, secrets, 4_096):
        part = effects[start : start + 4_096]
        part[:] = random.random(part.shape, np.float32) - 0.5
        honest[:, :shared] += (member[:, start : start + 4_096] - np.float32(0.5)) @ part * size
    early = honest[:, : shared + len(tracked)]
    responses = {Endpoint("ga", eta): early + np.float32(0.5 * (1 - eta)) for eta in ETAS}
    ids = np.arange(shared + secrets).astype(str)
    return Cube(
        responses={TRAINED: early + np.float32(0.5), **responses, Endpoint("ga", 1.0): honest},
        probes=Probes(ids, np.repeat(["validation", "forget", "retained"], [VALIDATION, FORGET, secrets])),
        member=member,
        secrets=Secrets(ids[shared:], shared + np.arange(secrets), tracked),
        etas=ETAS,
        block=BLOCK,
        population=secrets,
        guide=Guide(effects, np.full(secrets, size), np.full(secrets, 0.5, np.float32)),
    )


def audit(secrets: int, path: Path) -> tuple[float, float]:
    """CPU seconds to audit and publish, and the process's peak memory in GiB, the cube's included."""
    evidence = Evidence(generated_cube(secrets), source="generated noise")
    started = time.process_time()
    audit_and_store(path, path.stem, ImportedStudy(), evidence)
    return time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def filter_seconds(path: Path) -> float:
    """The top 1% with its decoys and its replication, from a file that is not yet open."""
    started = time.perf_counter()
    with Results(path) as study:
        samples(study, View(), "advantage", Band(99))
        against_decoys(study, View(), "advantage", Band(99))
        on_other_models(study, View(), "advantage", Band(99))
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--secrets", type=int, default=196_000)
    parser.add_argument("--keep", type=Path, help="Keep the results files in this folder.")
    arguments = parser.parse_args()
    seconds = []
    with tempfile.TemporaryDirectory() as scratch:
        for secrets in (arguments.secrets // 10, arguments.secrets):
            path = (arguments.keep or Path(scratch)) / f"scale-{secrets}.duckdb"
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                taken, peak = process.submit(audit, secrets, path).result()
            seconds.append(taken)
            print(
                f"{secrets:>7,} secrets: {taken:5.1f} CPU-s, peak {peak:.2f} GiB, "
                f"file {path.stat().st_size / 1e6:.0f} MB, top 1% in {filter_seconds(path):.2f} s"
            )
    print(f"Ten times the secrets take {seconds[1] / seconds[0]:.1f}× the time.")


if __name__ == "__main__":
    main()
