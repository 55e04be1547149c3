"""The paper's decision rule: Gaussian, with a pooled variance for each query and a midway threshold."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats

VARIANCE_FLOOR = 1e-6
"""As a share of a query's total variance. A query that separates two groups outright gets a large,
finite weight from it; a constant one has no difference in means, and so no weight."""


class Rule(NamedTuple):
    weight: Floats
    middle: Floats
    distance: Floats
    """Each query's difference in means, in pooled standard deviations."""
    origin: Floats | float = 0.0
    mixing: Floats | None = None
    """Where the rule reads (responses − origin) @ mixing."""

    @property
    def direction(self) -> Floats:
        """The weights on the responses as they are."""
        return self.weight if self.mixing is None else self.mixing @ self.weight

    def terms(self, responses: Floats) -> Floats:
        """Each query's log-likelihood ratio. A positive sum speaks for the first group."""
        read = responses if self.mixing is None else (responses - self.origin) @ self.mixing
        return (read - self.middle) * self.weight


def fit_rule(first: Floats, second: Floats) -> Rule:
    """The rule that tells two groups of models apart, each models × queries."""
    groups = [np.asarray(group, np.float64) for group in (first, second)]
    means = [group.mean(0) for group in groups]
    difference = means[0] - means[1]
    squares = sum(np.square(group - mean).sum(0) for group, mean in zip(groups, means, strict=True))
    variance = np.maximum(squares / (len(first) + len(second) - 2), VARIANCE_FLOOR * difference**2 / 4)
    variance[variance == 0] = 1
    return Rule(difference / variance, (means[0] + means[1]) / 2, difference / np.sqrt(variance))
