"""What a study's responses are, so that nothing derives a loss or a probability from the wrong scale."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..arrays import Floats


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


MARGIN = Scale()
