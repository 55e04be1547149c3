"""What a study's responses are, so that nothing derives a loss or a probability from the wrong scale."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ..arrays import Floats

COARSEST = math.log(99)
"""The margin of a probability of 0.99."""


@dataclass(frozen=True)
class Scale:
    name: Literal["margin", "log_likelihood"] = "margin"
    """The log-odds of a sample's true class, or the mean log-likelihood of its tokens."""
    limit: float | None = None
    """The surrogates' responses were clipped to ± this, so any that are compared with them must be too."""

    def loss(self, responses: Floats) -> Floats:
        """The cross-entropy."""
        return np.logaddexp(np.float32(0), -responses) if self.name == "margin" else -responses

    def clip(self, responses: Floats) -> Floats:
        return responses if self.limit is None else responses.clip(-self.limit, self.limit)

    def at_resolution(self, responses: Floats) -> "Scale":
        """With the limit lowered to the largest margins that these models give short of certainty.

        A forest of 100 trees steps from 0.99 to 1. Left at the limit, that step would outweigh all others.
        """
        if self.limit is None:
            return self
        sizes = np.abs(responses)
        uncertain = sizes[sizes < np.float32(self.limit)]
        return replace(
            self, limit=max(COARSEST, float(np.quantile(uncertain, 0.99)) if len(uncertain) else 0)
        )


MARGIN = Scale()
