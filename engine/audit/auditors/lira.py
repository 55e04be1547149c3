"""Per-sample likelihood-ratio attacks (LiRA, Carlini et al.; U-LiRA, Hayes et al.), as scored trials."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Bools, Floats, Ints
from ..blocks import FEWEST_IN_GROUP, Fold
from ..rule import VARIANCE_FLOOR

POOLED_MODELS = 16
"""Each side's variance leans on the pooled one as if that came from this many models."""


@dataclass(frozen=True)
class Game:
    """M × K × S: each of M surrogates gives K responses on each of S samples, and each is in or out."""

    responses: Floats
    inside: Bools

    @classmethod
    def of_membership(cls, responses: Floats, member: Bools) -> "Game":
        return cls(responses[:, None], member[:, None])

    @classmethod
    def of_forgetting(cls, unlearned: Floats, retrained: Floats) -> "Game":
        responses = np.stack([unlearned, retrained], axis=1)
        return cls(responses, np.broadcast_to(np.array([[True], [False]]), responses.shape))


@dataclass(frozen=True)
class Trials:
    """A row for each scored surrogate. Rows are taken as independent, and the trials in a row never are."""

    scores: Floats
    """Log-likelihood ratios; a positive one speaks for "in"."""
    positive: Floats
    """The weight of each trial that is in, and 0 for the others."""
    negative: Floats

    def above(self, thresholds: Floats) -> tuple[Floats, Floats]:
        """Rows × thresholds: the weight of the positives, and of the negatives, that score above each."""
        rows, bins = len(self.scores), len(thresholds) + 1
        cells = (np.searchsorted(thresholds, self.scores) + bins * np.arange(rows)[:, None]).ravel()
        true, false = (
            np.bincount(cells, side.ravel(), rows * bins).reshape(rows, bins)[:, :0:-1].cumsum(1)[:, ::-1]
            for side in (self.positive, self.negative)
        )
        return true, false

    def totals(self) -> tuple[Floats, Floats]:
        return self.positive.sum(1, dtype=np.float64), self.negative.sum(1, dtype=np.float64)


def play(game: Game, folds: list[Fold]) -> Trials:
    """Each fold's test models, scored by Gaussians that were fitted to its other models."""
    parts = [_scored(game, fold.fit, fold.test) for fold in folds]
    return Trials(
        *(np.concatenate([part.reshape(len(part), -1) for part in each]) for each in zip(*parts, strict=True))
    )


def _scored(game: Game, fit: Ints, test: Ints) -> tuple[Floats, Floats, Floats]:
    centre = game.responses[fit].mean((0, 1), dtype=np.float64).astype(np.float32)
    known, inside = game.responses[fit] - centre, game.inside[fit]
    sides = [_moments(known, side) for side in (inside, ~inside)]
    counts, means, squares = (np.array(each) for each in zip(*sides, strict=True))
    pooled = squares.sum(0) / np.maximum(counts.sum(0) - 2, 1)
    pooled = np.maximum(pooled, VARIANCE_FLOOR * (means[0] - means[1]) ** 2 / 4)
    pooled[pooled == 0] = 1
    spreads = np.sqrt((squares + POOLED_MODELS * pooled) / (counts - 1 + POOLED_MODELS)).astype(np.float32)
    # Two-sided: a sample pushed past its retrained value is told apart as well as one left short.
    responses = game.responses[test] - centre
    near, far = (
        (responses - mean.astype(np.float32)) / spread for mean, spread in zip(means, spreads, strict=True)
    )
    scores = (far - near) * (far + near) / 2 + np.log(spreads[1] / spreads[0])

    # A sample weighs the same on both sides. Otherwise one that is seldom out, and so has wild scores, would
    # add to the true positives alone.
    truth = game.inside[test]
    share, usable = truth.mean((0, 1), dtype=np.float32), (counts >= FEWEST_IN_GROUP).all(0)
    return scores, truth * ((1 - share) * usable), ~truth * (share * usable)


def _moments(responses: Floats, side: Bools) -> tuple[Ints, Floats, Floats]:
    count = side.sum((0, 1))
    mean = (responses * side).sum((0, 1), dtype=np.float64) / count.clip(1)
    return count, mean, (np.square(responses - mean.astype(np.float32)) * side).sum((0, 1), dtype=np.float64)
