"""Games 1 and 2 played out on noisy transcripts (Eq. 6), to check the closed forms against.

A rule guesses the endpoint whose mean is nearer to the transcript. Its score is linear in the noise,
so one set of draws serves every σ and, as running sums, every budget.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...arrays import Floats, Ints
from ...seeds import generator

_NOISE_IN_BLOCK = 2**19


@dataclass(frozen=True)
class Played:
    """Budgets × σ of TPR − FPR, which is 1 − (α + α′)."""

    exact: Floats
    """Of the rule that knows the two means."""
    exact_se: Floats
    fitted: Floats
    """Of the rule that estimates them from other transcripts, afresh in each trial."""


@dataclass(frozen=True)
class Trials:
    count: int
    fitting_draws: int
    seed: int

    def play(self, differences: Floats, budgets: Sequence[int], sigmas: Sequence[float]) -> Played:
        """`differences` is S × T, of c or p. Each trial plays one of its rows, at random."""
        rows = generator(self.seed, "trials").integers(len(differences), size=self.count)
        squares = np.cumsum(differences**2, axis=1)[:, np.subtract(budgets, 1)][rows].T[:, None]
        along, crossed = self._inner_products(differences, rows, budgets)
        sigma = np.asarray(sigmas, float)[:, None]
        # The estimated means' midpoint is off by σ·`midpoint`, and their difference by σ·`stretch`·`slant`.
        stretch, shrink = np.sqrt(2 / self.fitting_draws), np.sqrt(0.5 / self.fitting_draws)
        midpoint, slant = along[2], along[3]
        exact, fitted = [], []
        for endpoint, side in enumerate((1, -1)):
            score = side * squares / 2 + sigma * along[endpoint]
            estimated = score + sigma * (side * stretch * slant / 2 - shrink * midpoint)
            estimated += sigma**2 * stretch * (crossed[endpoint] - shrink * crossed[2])
            exact.append(np.sum(score > 0, axis=-1))
            fitted.append(np.sum(estimated > 0, axis=-1))
        # Agresti and Coull's two added hits and misses keep the standard error above 0 at a rate of 0.
        rates = (np.array(exact) + 2) / (self.count + 4)
        spread = np.sqrt(np.sum(rates * (1 - rates), axis=0) / (self.count + 4))
        return Played((exact[0] - exact[1]) / self.count, spread, (fitted[0] - fitted[1]) / self.count)

    def _inner_products(
        self, differences: Floats, rows: Ints, budgets: Sequence[int]
    ) -> tuple[Floats, Floats]:
        """Each noise with the difference, and with the last noise: 4 and 3 × budgets × 1 × trials."""
        along, crossed = (np.zeros((count, len(budgets), 1, self.count)) for count in (4, 3))
        width = min(128, _NOISE_IN_BLOCK // self.count)
        for start in range(0, max(budgets), width):
            noise, played = (
                _noise(self.seed, start, self.count, width),
                differences[rows, start : start + width],
            )
            ends = np.clip(np.subtract(budgets, start), 0, width)
            for end in np.unique(ends[ends > 0]):
                along[:, ends == end, 0] += np.vecdot(noise[..., :end], played[:, :end])[:, None]
                crossed[:, ends == end, 0] += np.vecdot(noise[:3, :, :end], noise[3, :, :end])[:, None]
        return along, crossed


@lru_cache(maxsize=5)
def _noise(seed: int, start: int, trials: int, width: int) -> Floats:
    """On each endpoint's transcript, and on the estimated means' midpoint and difference."""
    return generator(seed, "noise", start).standard_normal((4, trials, width))
