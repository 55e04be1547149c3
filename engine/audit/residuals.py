"""A stronger test of each secret, from the size of its scores and the other secrets' bits.

The advantage counts the scores' signs, because it describes an auditor who knows nobody's membership. We do
know it, and so can take out of each score what the other secrets predict, which is much of its noise. What
is left owes nothing to the secret's own bit unless the secret leaks, so a decoy is tested on the very same
numbers as its source.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..theory import transfer
from .auditors.base import Auditor
from .batches import Memberships, in_batches
from .guide import Prediction

_FARTHEST = 3
"""In mean absolute residuals, so that a few wild models cannot drown the rest."""
_TINY = np.float32(1e-30)


class Tested(NamedTuple):
    """Each is budgets × query sets × columns."""

    evidence: Floats
    """The correlation of the residual with the bit, times √models: about N(0, 1) where nothing leaks."""
    advantage: Floats
    """Eq. 16 at the distance by which the bit moves the score."""


def residual_test(
    auditor: Auditor,
    secrets: Memberships,
    predicted: Prediction | None,
    columns: Memberships,
    budgets: Sequence[int],
    pooled: bool = False,
) -> Tested:
    """Of `columns`, which are `secrets` or decoys of them, for an auditor whose scores read no bit.

    `predicted` is `Cube.predicted`. If `pooled`, the query sets count as one; only then is there an
    `advantage`.
    """
    models = np.concatenate([fold.test for fold in auditor.folds])

    def work(batch: Memberships) -> dict[str, Floats]:
        sources, source = np.unique(batch.sources, return_inverse=True)
        true, bits = (
            each.take(models, 0).T.copy().astype(np.float32)
            for each in (secrets.member.take(secrets.sources.searchsorted(sources), 1), batch.member)
        )
        residuals = _residuals(auditor, predicted, sources, _centred(true), budgets)
        if pooled:
            totals = np.zeros((len(budgets), *true.shape), np.float32)
            for index, residual in enumerate(residuals):
                totals[index % len(budgets)] += residual
            residuals = iter(totals / np.float32(auditor.queries.repeats))
        against = _Columns(_centred(bits), source)
        found = np.array([against(residual, pooled) for residual in residuals])
        by_budget = found.reshape(-1, len(budgets), *found.shape[1:]).transpose(2, 1, 0, 3)
        return dict(zip(Tested._fields, by_budget, strict=True))

    return Tested(**in_batches(work, columns))


def _residuals(
    auditor: Auditor, predicted: Prediction | None, secrets: Ints, bits: Floats, budgets: Sequence[int]
) -> Iterator[Floats]:
    """Secrets × models, in units of the score's spread, for each query set and, within it, each budget.

    Each secret has a slope of its own. One that all shared would be fitted on its bit too.
    """
    folds = (auditor.explained(fold, secrets, budgets, predicted) for fold in range(len(auditor.folds)))
    ends = np.cumsum([len(fold.test) for fold in auditor.folds])[:-1]
    for parts in zip(*folds, strict=True):
        score = _joined([part.score for part in parts])
        spread = np.sqrt(_dot(score, score) / score.shape[1])
        if predicted is not None:
            each = zip(parts, np.split(bits, ends, axis=1), strict=True)
            others = _joined([part.predicted - part.own[:, None] * own for part, own in each])
            # Where no other secret counts, `others` is a rounding error that follows the secret's own bit.
            ridge = np.float32(1e-6 * score.shape[1]) * np.square(parts[0].own[:, None]) + _TINY
            others *= _dot(others, score) / (_dot(others, others) + ridge)
            score -= others
        score /= spread + _TINY
        yield score


class _Columns:
    """Centred bits, columns × models, and each column's row among the residuals."""

    def __init__(self, bits: Floats, source: Ints) -> None:
        self._bits, self._source, self._variance = bits, source, np.square(bits).mean(1) + _TINY

    def __call__(self, residual: Floats, with_advantage: bool) -> tuple[Floats, Floats]:
        models, variance = residual.shape[1], self._variance
        distance = np.full_like(variance, np.nan)
        if with_advantage:
            shift = np.vecdot(self._bits, residual[self._source]) / models / variance
            # The score's spread holds the shift itself.
            distance = shift / np.sqrt(np.maximum(1 - variance * shift * shift, 1e-6))
        ones = np.ones(models, np.float32)  # A product sums several times as fast as `sum` does.
        limit = (np.abs(residual) @ ones * (_FARTHEST / models))[:, None]
        tamed = np.maximum(np.minimum(residual, limit, out=residual), -limit, out=residual)
        squares = np.maximum(np.vecdot(tamed, tamed) - np.square(tamed @ ones) / models, _TINY)
        products = np.vecdot(self._bits, tamed[self._source])
        return products / np.sqrt(squares[self._source]) / np.sqrt(variance), transfer.advantage(distance)


def _joined(parts: list[Floats]) -> Floats:
    return parts[0] if len(parts) == 1 else np.hstack(parts)


def _centred(rows: Floats) -> Floats:
    rows -= rows.mean(1, keepdims=True)
    return rows


def _dot(one: Floats, other: Floats) -> Floats:
    return np.asarray(np.vecdot(one, other)[:, None])
