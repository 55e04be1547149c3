"""The membership advantage that the rule achieves: TPR − FPR, for a batch of secrets at once."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Bools, Floats, Ints
from .blocks import Fold
from .queries import Answers, Queries, running_totals
from .rule import VARIANCE_FLOOR

FEWEST_IN_GROUP = 2
_SCORES_IN_CACHE = 2**17


def advantage(
    responses: Floats, member: Bools, queries: Queries, folds: list[Fold], budgets: Sequence[int]
) -> Floats:
    """B × R × C for the C columns of `member`; NaN where some fold has too few of a group to fit.

    Folds are weighted by n₁n₀/n. That weight times TPR − FPR is TP − (TP + FP)·n₁/n, which is defined
    even in a fold that lacks a group.
    """
    total = np.zeros((len(budgets), queries.repeats, member.shape[1]), np.float32)
    weight = np.zeros(member.shape[1], np.float32)
    for fold in folds:
        share = member[fold.test].mean(0, dtype=np.float32)
        true, flagged = _positives(responses, member, queries, fold, budgets)
        total += true - flagged * share
        weight += len(fold.test) * share * (1 - share)
    known = can_fit(member, folds) & queries.answered(responses)
    return total / np.where(known, weight, np.float32("nan"))


def can_fit(member: Bools, folds: list[Fold]) -> Bools:
    """For each secret: every fold has both groups to fit on, and some fold has both to score."""

    def smaller_group(models: Ints) -> Ints:
        members = member[models].sum(0)
        return np.minimum(members, len(models) - members)

    fits = np.all([smaller_group(fold.fit) >= FEWEST_IN_GROUP for fold in folds], axis=0)
    return np.asarray(fits & np.any([smaller_group(fold.test) > 0 for fold in folds], axis=0))


def _fit(standard: Answers, member: Floats) -> tuple[Floats, Floats]:
    """`fit_rule` for every secret at once, on answers of mean 0 and variance 1: weights, thresholds."""
    models = len(member)
    members = member.sum(0).clip(1, max(models - 1, 1))
    sums = standard.sums(member)
    difference = sums * (1 / members + 1 / (models - members))
    variance = np.maximum(models - difference * sums, VARIANCE_FLOOR * models)
    weight = difference * max(models - 2, 1) / variance
    return weight, weight * sums * ((1 / members - 1 / (models - members)) / 2)


def _positives(
    responses: Floats, member: Bools, queries: Queries, fold: Fold, budgets: Sequence[int]
) -> tuple[Ints, Ints]:
    """B × R × C counts over the fold's test models: members flagged, and all flagged."""
    probes, orders = queries.asked(fold.fit)
    fitting = Answers.gather(responses, fold.fit, queries.own, probes)
    mean = fitting.mean()
    fitting = fitting.apply(np.subtract, mean)
    spread = fitting.squares().apply(lambda x: np.where(x > 0, np.sqrt(x / len(fold.fit)), np.float32(1)))
    weight, thresholds = _fit(fitting.apply(np.divide, spread), member[fold.fit].astype(np.float32))
    thresholds = running_totals(thresholds, orders, budgets)

    test = Answers.gather(responses, fold.test, queries.own, probes)
    test = test.apply(lambda x, centre, scale: (x - centre) / scale, mean, spread)
    count = len(test.own)
    own = (test.own * weight[:count, None]).cumsum(0)
    truth = member[fold.test].view(np.uint8)
    counter = np.min_scalar_type(len(fold.test))
    true, flagged = np.empty((2, *thresholds.shape), counter)
    step = max(1, _SCORES_IN_CACHE // truth.size)
    for sets in (slice(start, start + step) for start in range(0, len(orders), step)):
        rows = orders[sets, count:]
        answers, weights = test.shared[rows - count, :, 0].transpose(0, 2, 1), weight[rows]
        for row, budget in enumerate(budgets):
            asked = max(budget - count, 0)
            score = answers[:, :, :asked] @ weights[:, :asked]
            if count:
                score += own[min(budget, count) - 1]
            hit = (score > thresholds[row, sets, None]).view(np.uint8)
            hit.sum(1, dtype=counter, out=flagged[row, sets])
            (hit & truth).sum(1, dtype=counter, out=true[row, sets])
    return true, flagged
