"""Secrets and decoys as columns of membership bits, worked through in batches on all cores."""

import math
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from ..arrays import Bools, Floats, Ints
from . import blocks
from .cube import Cube

BATCH = 768
_MOST_THREADS = 16
Key = TypeVar("Key")
Item = TypeVar("Item")
Result = TypeVar("Result")
_controller = cache(ThreadpoolController)
"""Finding the BLAS libraries takes longer than a small batch does."""


@dataclass(frozen=True)
class Memberships:
    """C columns to score: real secrets, or decoys with the secrets that they were made from."""

    member: Bools
    sources: Ints

    @classmethod
    def secrets(cls, cube: Cube, which: Ints | None = None) -> "Memberships":
        if which is None:
            return cls(cube.member, np.arange(cube.member.shape[1]))
        return cls(cube.member[:, which], which)

    @classmethod
    def decoys(cls, cube: Cube, count: int, seed: int) -> "Memberships":
        # Made from the tracked secrets, because every endpoint answers their own probes.
        tracked = cube.secrets.tracked
        sources = tracked[np.arange(count) * len(tracked) // count]
        return cls(blocks.decoys(cube.member, sources, cube.block, seed), sources)


def threads() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MOST_THREADS)


def in_threads(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    if len(items) == 1:
        return [work(items[0])]
    with _controller().limit(limits=1), ThreadPoolExecutor(threads()) as pool:
        return list(pool.map(work, items))


def in_batches(work: Callable[[Memberships], dict[Key, Floats]], columns: Memberships) -> dict[Key, Floats]:
    """`work` on each batch of columns, joined along the last axis."""

    def one(part: tuple[Bools, Ints]) -> dict[Key, Floats]:
        member, sources = part
        return work(Memberships(np.ascontiguousarray(member), sources))

    # Equal batches, in pairs: a thread is seldom left to finish alone, and rounding is alike on any machine.
    count = len(columns.sources)
    batches = 1 if count <= BATCH else 2 * math.ceil(count / (2 * BATCH))
    split = (np.array_split(each, batches, axis=-1) for each in (columns.member, columns.sources))
    parts = in_threads(one, list(zip(*split, strict=True)))
    return {key: np.concatenate([part[key] for part in parts], axis=-1) for key in parts[0]}


def together(
    work: Callable[[Memberships], dict[Key, Floats]], *groups: Memberships
) -> list[dict[Key, Floats]]:
    """`in_batches` for each group, with a secret and its decoys in one batch, so that they can share work."""
    sources = np.concatenate([group.sources for group in groups])
    order = np.argsort(sources, kind="stable")
    member = np.hstack([group.member for group in groups]).take(order, axis=1)
    found = in_batches(work, Memberships(member, sources[order]))
    places = np.split(np.argsort(order), np.cumsum([len(group.sources) for group in groups])[:-1])
    return [{key: values.take(own, axis=-1) for key, values in found.items()} for own in places]
