"""The fewest queries that tell the honest surrogates from the dishonest ones.

Nothing here sees a membership bit or an answer about a retained sample (Remark 3.2). It need not: every
answer carries about the same share of the training set, so mean leakage grows as √T whatever is asked,
while the compliance signal sits in a few queries.
"""

import numpy as np

from ..arrays import Floats, Ints
from ..study.training import BLOCK
from .cube import Cube
from .queries import Ranking
from .rule import fit_rule


def greedy(honest: Floats, dishonest: Floats, budget: int) -> Ints:
    """Columns of models × P responses, each adding most to the separation that the paper's rule achieves.

    That rule ignores correlations, but its score's variance does not, so a query that repeats the noise
    of those before it is passed over.
    """
    rule = fit_rule(honest, dishonest)
    noise = np.vstack([group - group.mean(0) for group in (honest, dishonest)]) * rule.weight
    gain, own = rule.distance**2, np.square(noise).mean(0)
    chosen: list[int] = []
    signal, score = 0.0, np.zeros(len(noise))
    for _ in range(min(budget, len(gain))):
        variance = np.square(score).mean() + 2 * score @ noise / len(noise) + own
        separation = (signal + gain) / np.sqrt(np.maximum(variance, 1e-12))
        separation[chosen] = -1
        chosen.append(int(separation.argmax()))
        signal, score = signal + gain[chosen[-1]], score + noise[:, chosen[-1]]
    return np.array(chosen)


def candidates(cube: Cube) -> Ints:
    """The auditor's own probes. Near copies replace D_u, since beside them a verdict would not count it."""
    roles = cube.probes.roles
    return np.flatnonzero((roles != "retained") & ((roles != "forget") | ("copy" not in roles)))


class Designer(Ranking):
    """The greedy order that the given models alone would lead to."""

    def __init__(self, cube: Cube, method: str, eta: float, budget: int) -> None:
        super().__init__(
            cube, method, eta, candidates(cube), lambda honest, dishonest: greedy(honest, dishonest, budget)
        )


def designing_models(models: int) -> int:
    """A design sees only this many surrogates, the first ones: about half, in whole blocks."""
    return models // (2 * BLOCK) * BLOCK or models // 2
