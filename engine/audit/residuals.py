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

    `predicted` is `Cube.predicted`. If `pooled`, the query sets count as one.
    """
    models = np.concatenate([fold.test for fold in auditor.folds])

    def work(batch: Memberships) -> dict[str, Floats]:
        sources, source = np.unique(batch.sources, return_inverse=True)
        true, bits = (
            each.take(models, 0).T.astype(np.float32, order="C")
            for each in (secrets.member[:, secrets.sources.searchsorted(sources)], batch.member)
        )
        residuals = _residuals(auditor, predicted, sources, _centred(true), budgets)
        if pooled:
            totals = np.zeros((len(budgets), *true.shape), np.float32)
            for index, residual in enumerate(residuals):
                totals[index % len(budgets)] += residual
            residuals = iter(totals / np.float32(auditor.queries.repeats))
        bits = _centred(bits)
        found = np.array([_against(bits, residual, source) for residual in residuals])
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


def _against(bits: Floats, residual: Floats, source: Ints) -> tuple[Floats, Floats]:
    """Each column's `Tested`, from its centred bits and its source's row of `residual`."""
    models, variance = bits.shape[1], np.square(bits).mean(1) + _TINY
    limit = _FARTHEST * np.abs(residual).mean(1, keepdims=True)
    tamed = _centred(residual.clip(-limit, limit))
    tamed /= np.sqrt(_dot(tamed, tamed)) + _TINY
    shift = _dot(bits, residual[source])[:, 0] / models / variance
    # The score's spread holds the shift itself.
    distance = shift / np.sqrt(np.maximum(1 - variance * shift * shift, 1e-6))
    return _dot(bits, tamed[source])[:, 0] / np.sqrt(variance), transfer.advantage(distance)


def _joined(parts: list[Floats]) -> Floats:
    return parts[0] if len(parts) == 1 else np.hstack(parts)


def _centred(rows: Floats) -> Floats:
    rows -= rows.mean(1, keepdims=True)
    return rows


def _dot(one: Floats, other: Floats) -> Floats:
    return np.asarray(np.vecdot(one, other)[:, None])
