"""An auditor who ignores every response but the one about the secret's own sample."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import repeat

from ...arrays import Bools, Ints
from .base import Auditor, Score
from .diagonal import Diagonal


class Itself(Auditor):
    """With few surrogates, the other auditors' weights on the shared queries add more noise than signal."""

    name = "itself"
    about = "reads only the answer about the sample itself, since the others add more noise than they tell"

    def applies(self) -> bool:
        return self.queries.own.shape[1] == 1 < self.queries.budget

    def scores(self, fold: int, secrets: Ints, known: Bools, budgets: Sequence[int]) -> Iterator[Score]:
        score = next(self._own.scores(fold, secrets, known, [self._own.queries.budget]))
        return repeat(score, self.queries.repeats * len(budgets))

    @cached_property
    def _own(self) -> Diagonal:
        return Diagonal(self.responses, self.queries.first(self.queries.own.shape[1]), self.folds)
