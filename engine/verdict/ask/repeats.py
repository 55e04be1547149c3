"""Ask some rows again, to see that the replies belong to their rows and to one model.

A model's honest noise is measured by asking more often still, and never counts against it.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from ...arrays import Floats, Ints
from ...seeds import generator

ORDER_ROWS, RESUMED_ROWS = 12, 32
_ROUNDING = 1e-3
_REPEATS = 4


@dataclass(frozen=True)
class Repeats:
    ask: Callable[[Ints, int], Floats]
    """The responses to the queries at these places, asked anew in requests of this size."""
    batch: int

    def reordered(self, responses: Floats) -> bool:
        """Whether rows get other replies in company than alone, as far off as other rows' replies are."""
        if self.batch == 1 or len(responses) == 1:
            return False
        random = generator(0, "order")
        rows = random.permutation(len(responses))[:ORDER_ROWS]
        alone = self.ask(rows, 1)
        apart = np.abs(responses - random.permutation(responses)).mean()
        errors = [np.abs(together - alone) for together in (responses[rows], self.ask(rows, self.batch))]
        # Changing places takes two rows.
        large = [each for each in errors if each.mean() > apart / 3 and np.sum(each > _ROUNDING) >= 2]
        return bool(large) and self._beyond_noise(max(map(_size, large)), rows, alone, [1] * _REPEATS)

    def changed(self, responses: Floats) -> bool:
        """Whether the first queries now get other responses than these."""
        rows = generator(0, "resuming").permutation(len(responses))[:RESUMED_ROWS]
        now = self.ask(rows, self.batch)
        error = np.abs(now - responses[rows])
        # Rounding may depend on a request's size, so the repeats vary that.
        sizes = [min(size, self.batch) for size in (RESUMED_ROWS, 16, 4, 1)]
        return bool(error.max() > _ROUNDING) and self._beyond_noise(_size(error), rows, now, sizes)

    def _beyond_noise(self, error: float, rows: Ints, first: Floats, sizes: Iterable[int]) -> bool:
        return all(error > 2 * _size(self.ask(rows, size) - first) for size in sizes)


def _size(differences: Floats) -> float:
    return float(np.linalg.norm(differences))
