"""The membership design's blocks, and the folds, halves and decoys that respect them."""

from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Ints
from ..seeds import generator
from .cube import Cube

FOLDS = 4
FEWEST_IN_GROUP = 2


class Fold(NamedTuple):
    """The models that a rule is fitted on, and those that it is scored on."""

    fit: Ints
    test: Ints


def infer_block(member: Bools) -> int:
    """The smallest B for which every run of B models is balanced for every secret, else all models."""
    models = len(member)
    for block in range(2, models // 2 + 1, 2):
        if models % block == 0 and (member.reshape(models // block, block, -1).sum(1) == block // 2).all():
            return block
    return models


def _runs(models: Ints, block: int, count: int) -> list[Ints]:
    """Up to `count` contiguous runs of whole blocks; plain runs inside a single block."""
    size = block if len(models) >= 2 * block else 1
    blocks = models.reshape(-1, size)
    return [run.ravel() for run in np.array_split(blocks, min(count, len(blocks)))]


def folds(models: Ints, block: int) -> list[Fold]:
    return [Fold(np.setdiff1d(models, test), test) for test in _runs(models, block, FOLDS)]


def unseen_folds(cube: Cube, seen: int) -> list[Fold]:
    """Folds that score only the surrogates after the first `seen`, and fit on all the others."""
    block = cube.block if seen % cube.block == 0 else cube.models
    everyone = np.arange(cube.models)
    return [Fold(np.setdiff1d(everyone, fold.test), fold.test) for fold in folds(everyone[seen:], block)]


def no_folds(models: Ints) -> list[Fold]:
    """The paper's trials, which fit and score on the same models."""
    return [Fold(models, models)]


def can_fit(member: Bools, folds: list[Fold]) -> Bools:
    """For each secret: every fold has both groups to fit on, and some fold has both to score."""

    def smaller_group(models: Ints) -> Ints:
        members = member[models].sum(0, dtype=np.min_scalar_type(len(models)))
        return np.minimum(members, len(models) - members)

    fits = np.all([smaller_group(fold.fit) >= FEWEST_IN_GROUP for fold in folds], axis=0)
    return np.asarray(fits & np.any([smaller_group(fold.test) > 0 for fold in folds], axis=0))


def halves(models: Ints, block: int) -> list[Ints]:
    return _runs(models, block, 2)


def decoys(member: Bools, sources: Ints, block: int, seed: int) -> Bools:
    """The columns `sources` of `member`, each shuffled across models within every block."""
    columns = member[:, sources].reshape(-1, block, len(sources))
    return generator(seed, "decoys").permuted(columns, axis=1).reshape(len(member), -1)


def indistinguishable(member: Bools) -> Ints:
    """The secrets whose column equals, or is the complement of, another's."""
    packed = np.ascontiguousarray(np.packbits(member ^ member[0], axis=0).T)
    patterns = packed.view(f"V{packed.shape[1]}").ravel()
    _, pattern, counts = np.unique(patterns, return_inverse=True, return_counts=True)
    return np.flatnonzero(counts[pattern] > 1)
