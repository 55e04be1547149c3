"""The paper's auditor: `fit_rule` on members against non-members, for a batch of secrets at once."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate, product

import numpy as np

from ...arrays import Bools, Floats, Ints
from ..blocks import Fold
from ..queries import centred, member_sums, own_responses, running_totals, shared_responses
from ..rule import VARIANCE_FLOOR
from .base import Auditor, Score
from .linear import running_scores


class Diagonal(Auditor):
    name = "diagonal"
    about = "is the paper's, and weighs each answer alone"

    def scores(self, fold: int, secrets: Ints, known: Bools, budgets: Sequence[int]) -> Iterator[Score]:
        shared_fit, shared_test, orders = self._standard[fold]
        own, count = own_responses(self.responses, self.queries.own[secrets]), self.queries.own.shape[1]
        own_fit, own_test = _standardised(*(own.take(models, 1) for models in self.folds[fold]))
        member = known.astype(np.float32)
        weights, thresholds = _fit(member_sums(own_fit, shared_fit, member), member)
        totals = None if thresholds is None else running_totals(thresholds, orders, budgets)
        # What the shared queries' sum must pass, given the first 0 to K own ones: C × m each.
        own_terms = np.multiply(own_test.mT, -weights[:count, :, None], order="C")
        bars: list[Floats | float] = [0.0, *accumulate(own_terms)]
        asked = [max(budget - count, 0) for budget in budgets]
        running = running_scores(weights[count:], shared_test[:, :, 0], orders[:, count:] - count, asked)
        for (repeat, row), score in zip(product(range(len(orders)), range(len(asked))), running, strict=True):
            bar = bars[budgets[row] - asked[row]]
            yield (score, bar) if totals is None else (score - bar, totals[row, repeat, :, None])

    def shared(self, fold: Fold) -> tuple[Floats, Ints]:
        """The responses that the fold's rule reads, M × any, and each query set as their columns."""
        return self.responses, self.queries.shared_for(fold.fit)

    @cached_property
    def _standard(self) -> list[tuple[Floats, Floats, Ints]]:
        found: list[tuple[Floats, Floats, Ints]] = []
        for fold in self.folds:
            responses, orders = self.shared(fold)
            probes, rows = self.queries.asked(orders)
            fit, test = _standardised(*(shared_responses(responses, models, probes) for models in fold))
            found.append((fit, test, rows))
        return found


def _standardised(fit: Floats, test: Floats) -> tuple[Floats, Floats]:
    """Both by the mean and spread of `fit` over its models, which are the middle axis."""
    fit, mean = centred(fit)
    squares = np.square(fit).sum(1, keepdims=True)
    spread = np.where(squares > 0, np.sqrt(squares / fit.shape[1]), np.float32(1))
    return fit / spread, (test - mean) / spread


def _fit(sums: Floats, member: Floats) -> tuple[Floats, Floats | None]:
    """Each query's weight and threshold, (K + U) × C. Where half are members, every threshold is 0: None."""
    models = len(member)
    members = member.sum(0).clip(1, max(models - 1, 1))
    difference = sums * (1 / members + 1 / (models - members))
    variance = np.maximum(models - difference * sums, VARIANCE_FLOOR * models)
    weight, imbalance = difference * max(models - 2, 1) / variance, (1 / members - 1 / (models - members)) / 2
    return weight, weight * sums * imbalance if imbalance.any() else None
