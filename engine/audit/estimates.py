"""Every per-secret estimator of one plan, run over many secrets or decoys in chunks."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from ..arrays import Bools, Floats, Ints
from . import blocks
from .advantage import advantage
from .cube import Cube
from .in_sample import in_sample
from .protocols import Plan
from .queries import Queries
from .signal import signal

CHUNK = 512
_MOST_THREADS = 16

Estimates = dict[tuple[str, float], Floats]
"""By name and η. The last axis runs over secrets or decoys."""


@dataclass(frozen=True)
class Columns:
    """Membership columns to score: real secrets, or decoys with the secrets that they were made from."""

    member: Bools
    sources: Ints

    @classmethod
    def secrets(cls, cube: Cube, which: Ints | None = None) -> "Columns":
        if which is None:
            return cls(cube.member, np.arange(cube.member.shape[1]))
        return cls(cube.member[:, which], which)

    @classmethod
    def decoys(cls, cube: Cube, count: int, seed: int) -> "Columns":
        # Made from the tracked secrets, because every endpoint answers their own probes.
        tracked = cube.secrets.tracked
        sources = tracked[np.arange(count) * len(tracked) // count]
        return cls(blocks.decoys(cube.member, sources, cube.block, seed), sources)


def threads() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MOST_THREADS)


def in_chunks(work: Callable[[Bools, Queries], Estimates], columns: Columns, queries: Queries) -> Estimates:
    """`work` on each chunk of columns, on all cores, joined along the last axis."""

    def one(start: int) -> Estimates:
        part = slice(start, start + CHUNK)
        return work(columns.member[:, part], queries.of(columns.sources[part]))

    if len(columns.sources) <= CHUNK:
        return one(0)
    with threadpool_limits(1), ThreadPoolExecutor(threads()) as pool:
        parts = list(pool.map(one, range(0, len(columns.sources), CHUNK)))
    return {key: np.concatenate([part[key] for part in parts], axis=-1) for key in parts[0]}


def estimate(
    cube: Cube, plan: Plan, member: Bools, queries: Queries, models: Ints, budgets: Sequence[int]
) -> Estimates:
    """B × R × C of each estimator, for one chunk of columns and the given models."""
    honest = cube.at(plan.method, 1)
    of_honest = {
        "advantage": advantage(honest, member, queries, blocks.folds(models, cube.block), budgets),
        "signal": signal(honest, member, queries, models, cube.block, budgets),
    }
    found: Estimates = {}
    for eta in plan.etas:
        papers = in_sample(honest, cube.at(plan.method, eta), member, queries, models, budgets)
        if not cube.etas:
            papers["error_in_sample"][:] = np.nan
        found |= {(name, eta): values for name, values in (of_honest | papers).items()}
    return found
