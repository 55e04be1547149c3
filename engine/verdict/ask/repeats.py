"""Ask some rows again, to see that the replies belong to their rows and to one model.

A model's honest noise is measured by asking more often still, and never counts against it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...arrays import Floats, Ints
from ...seeds import generator

ORDER_ROWS, DOUBTED_ROWS, RESUMED_ROWS = 12, 64, 32
_ROUNDING = 1e-3
_LOUD = 0.05
"""With more noise than this, a retrained model could hide in it."""
_SIGNIFICANT = 3.3
"""In standard deviations. Noise that is the same alone and in a batch passes it under once in 1,000 times."""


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
        apart = np.abs(responses - random.permutation(responses)).mean()

        def far_off(rows: Ints) -> tuple[Floats, list[Floats]]:
            alone = self.ask(rows, 1)
            errors = [np.abs(together - alone) for together in (responses[rows], self.ask(rows, self.batch))]
            # Changing places takes two rows.
            return alone, [
                each for each in errors if each.mean() > apart / 3 and np.sum(each > _ROUNDING) > 1
            ]

        if not far_off(random.permutation(len(responses))[:ORDER_ROWS])[1]:
            return False
        rows = random.permutation(len(responses))[:DOUBTED_ROWS]
        alone, errors = far_off(rows)
        noise = np.abs(self.ask(rows, 1) - alone)
        return any(
            noise.max() <= _ROUNDING or np.sum(each - noise) > _SIGNIFICANT * np.linalg.norm(each - noise)
            for each in errors
        )

    def model_since(self, responses: Floats) -> Literal["same", "changed", "unknown"]:
        """Whether the model that gave these responses to the first queries is the one that replies now."""
        rows = generator(0, "resuming").permutation(len(responses))[:RESUMED_ROWS]
        now = self.ask(rows, self.batch)
        error = np.abs(now - responses[rows])
        if error.max() <= _ROUNDING:
            return "same"
        # Rounding may depend on a request's size, so the repeats vary that.
        noises = (self.ask(rows, min(size, self.batch)) - now for size in (RESUMED_ROWS, 16, 4, 1))
        if all(np.linalg.norm(error) > 2 * np.linalg.norm(noise) for noise in noises):
            return "changed"
        return "same" if np.sqrt(np.mean(error**2)) <= _LOUD else "unknown"
