"""The membership advantage that an auditor's scores achieve: TPR − FPR."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from ..arrays import Bools, Floats, Ints
from . import summaries
from .auditors.base import Auditor, Score
from .batches import Memberships, in_batches
from .blocks import can_fit

_FLAGS_AT_ONCE = 2**21


def advantage(auditor: Auditor, batch: Memberships, budgets: Sequence[int]) -> Floats:
    """B × R × C for one batch; NaN where some fold has too few of a group to fit.

    Folds are weighted by n₁n₀/n. That weight times TPR − FPR is TP − (TP + FP)·n₁/n, which is defined
    even in a fold that lacks a group.
    """
    member, queries = batch.member, auditor.queries.of(batch.sources)
    total = np.zeros((len(budgets), queries.repeats, member.shape[1]), np.float32)
    weight = np.zeros(member.shape[1], np.float32)
    # Where no bit is read, a secret and its decoys have the same scores.
    scored = rows = np.arange(len(batch.sources))
    if auditor.explains:
        _, scored, rows = np.unique(batch.sources, return_index=True, return_inverse=True)
    for place, (fit, test) in enumerate(auditor.folds):
        scores = auditor.scores(place, batch.sources[scored], member[fit].take(scored, 1), budgets)
        share = member[test].mean(0, dtype=np.float32)
        true, flagged = _positives(scores, member[test].T, rows, len(budgets), queries.repeats)
        total += true - flagged * share
        weight += len(test) * share * (1 - share)
    known = can_fit(member, auditor.folds) & queries.answered(auditor.responses)
    return total / np.where(known, weight, np.float32("nan"))


def advantages(auditor: Auditor, columns: Memberships, budgets: Sequence[int]) -> Floats:
    """`advantage` of any number of columns."""
    return in_batches(lambda batch: {0: advantage(auditor, batch, budgets)}, columns)[0]


def mean_advantages(auditor: Auditor, columns: Memberships) -> Floats:
    """C: at the whole budget, averaged over the query sets."""
    whole = [auditor.queries.budget]
    return in_batches(lambda batch: {0: summaries.mean(advantage(auditor, batch, whole)[0], 0)}, columns)[0]


def _positives(
    scores: Iterator[Score], truth: Bools, rows: Ints, budgets: int, repeats: int
) -> tuple[Ints, Ints]:
    """B × R × C counts of the members flagged, and of all flagged. They are counted 64 models at a time.

    `rows` are each column's among the scores. Many scores are counted at once, because threads wait on each
    other at every call into NumPy.
    """
    (secrets, models), scored = truth.shape, rows.max(initial=-1) + 1
    words, total = -(-models // 64), repeats * budgets
    flags = np.zeros((min(total, -(-_FLAGS_AT_ONCE // (scored * words * 64 or 1))), scored, words * 64), bool)
    tables = list(flags[:, :, :models])
    members = np.packbits(np.pad(truth, ((0, 0), (0, -models % 64)))).view(np.uint64)
    counts = np.empty((2, total, members.size), np.uint8)
    for start in range(0, total, len(tables)):
        true, flagged = counts[:, start : start + len(tables)]
        for table, score in zip(tables[: len(true)], islice(scores, len(true)), strict=True):
            value, bar = score if isinstance(score, tuple) else (score, 0)
            np.greater(value, bar, out=table)
        packed = np.packbits(flags[: len(true)]).view(np.uint64).reshape(len(true), scored, words)
        packed = packed.take(rows, axis=1).reshape(true.shape)
        np.bitwise_count(packed, out=flagged)
        np.bitwise_count(packed & members, out=true)
    summed = np.zeros((2, repeats, budgets, secrets), np.min_scalar_type(models))
    for word in np.moveaxis(counts.reshape(*summed.shape, words), -1, 0):
        summed += word
    return summed[0].swapaxes(0, 1), summed[1].swapaxes(0, 1)
