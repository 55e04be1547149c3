"""An auditor who is told only the audit's one score, and none of the responses that it sums."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product

import numpy as np

from ...arrays import Bools, Floats, Ints
from ..blocks import Fold
from ..guide import Effects, Prediction
from ..queries import Queries
from .base import Auditor, Explained, Score


class OfScore(Auditor):
    """Another kind of auditor, to whom the score of each query set and budget is a transcript of one."""

    def __init__(
        self,
        kind: type[Auditor],
        responses: Floats,
        queries: Queries,
        folds: list[Fold],
        effects: Effects | None,
    ) -> None:
        super().__init__(responses, queries, folds, effects)
        self.name, self._kind, self._folds = kind.name, kind, folds
        self.explains = kind.explains
        self._weights, self._inner = cache(self._weigh), cache(self._make)
        self.folds = self._inner((queries.budget,)).folds

    def applies(self) -> bool:
        return self._inner((self.queries.budget,)).applies()

    def scores(self, fold: int, secrets: Ints, known: Bools, budgets: Sequence[int]) -> Iterator[Score]:
        return self._inner(tuple(budgets)).scores(fold, secrets, known, [1])

    def explained(
        self, fold: int, secrets: Ints, budgets: Sequence[int], predicted: Prediction | None
    ) -> Iterator[Explained]:
        if predicted is not None:
            probes, weights = self._weights(tuple(budgets))
            predicted = predicted.at(probes).mapped(lambda each: each @ weights)
        return self._inner(tuple(budgets)).explained(fold, secrets, [1], predicted)

    def _weigh(self, budgets: tuple[int, ...]) -> tuple[Ints, Floats]:
        """The probes that are asked, and their weights in each score."""
        assert self.queries.score is not None
        probes = np.unique(self.queries.shared)
        weights = np.zeros((len(probes), self.queries.repeats * len(budgets)), np.float32)
        for column, (order, budget) in zip(weights.T, product(self.queries.shared, budgets), strict=True):
            np.add.at(column, probes.searchsorted(order[:budget]), self.queries.score(order[:budget]))
        return probes, weights

    def _make(self, budgets: tuple[int, ...]) -> Auditor:
        (probes, weights), effects = self._weights(budgets), self.effects

        def summed(rows: Ints, columns: Ints) -> Floats:
            assert effects is not None
            return np.take_along_axis(np.nan_to_num(effects(rows, probes[None])) @ weights, columns, 1)

        each = Queries(self.queries.own, np.arange(weights.shape[1])[:, None])
        return self._kind(self.responses[:, probes] @ weights, each, self._folds, effects and summed)
