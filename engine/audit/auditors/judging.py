"""The error and the leakage of shared queries, each against the stronger of the two auditors."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from ...arrays import Bools, Floats, Ints
from ...levels import LEVEL
from ...seeds import generator
from .. import summaries
from ..advantage import advantage
from ..blocks import Fold
from ..compliance import mistakes
from ..cube import Cube
from ..estimates import Columns, Estimates, in_chunks
from ..queries import Queries
from ..significance import q_values
from .covariance import Seen, auditors

_Z95_OF_TWO = 2.241403
"""A 95% interval for the better of two auditors, by Bonferroni: the higher of two noisy means leans high."""
_FEW_SECRETS = 50


@dataclass(frozen=True)
class Leaks:
    """B × R × C advantages of the auditor who does best, on average over the secrets, at each budget."""

    auditor: list[str]
    secrets: Floats
    decoys: Floats

    def q_values(self) -> Floats:
        pairs = zip(self.secrets, self.decoys, strict=True)
        found = np.array([[q_values(*one) for one in zip(*pair, strict=True)] for pair in pairs])
        # Among few secrets, each one's own luck has a say in which auditor was the better.
        return np.minimum(2 * found, 1) if found.shape[2] < _FEW_SECRETS else found

    def summary(self) -> pd.DataFrame:
        """A row a budget. The tail is that of one query set, averaged over the sets: one transcript's."""
        real, null = summaries.mean(self.secrets, axis=1), summaries.mean(self.decoys, axis=1)
        spread = np.fmax(summaries.spread(real), summaries.spread(null))
        mean, width = summaries.mean(real), _Z95_OF_TWO * spread / np.sqrt(summaries.count(real).clip(1))
        return pd.DataFrame(
            {
                "advantage": mean,
                "advantage_low": mean - width,
                "advantage_high": mean + width,
                "advantage_p99": summaries.percentile(self.secrets, 99).mean(1),
                "decoy_p99": summaries.percentile(self.decoys, 99).mean(1),
                "significant": (self.q_values() < LEVEL).sum(2).mean(1).round().astype(int),
                "advantage_auditor": self.auditor,
            }
        )


def shared(cube: Cube, orders: Ints) -> Queries:
    """R × T probes, the same for every secret."""
    return Queries(np.empty((len(cube.secrets.ids), 0), np.intp), orders)


def random_orders(cube: Cube, role: str, repeats: int, most: int, seed: int) -> Ints:
    """The study's own random orders of one role's probes, continued to `most` if there are so many."""
    pool = cube.probes.having(role)
    return np.stack([generator(seed, "queries", role, r).permutation(pool)[:most] for r in range(repeats)])


def errors(honest: Floats, dishonest: Floats, queries: Queries, folds: list[Fold]) -> pd.DataFrame:
    """A row for each budget from 1, with the lower of the auditors' errors."""
    frames = []
    for seen in auditors([honest, dishonest], queries, folds):
        made = mistakes(seen.groups[0], seen.groups[1], seen.queries, seen.folds)
        low, high = made.interval()
        columns = {"error": made.error.mean(1), "error_low": low, "error_high": high}
        frames.append(
            pd.DataFrame({"budget": np.arange(1, len(low) + 1), **columns, "error_auditor": seen.auditor})
        )
    both = pd.concat(frames, ignore_index=True)
    return both.loc[both.groupby("budget")["error"].idxmin()].reset_index(drop=True)


def leaks(
    honest: Floats,
    secrets: Columns,
    decoys: Columns,
    queries: Queries,
    folds: list[Fold],
    budgets: Sequence[int],
) -> Leaks:
    both = auditors([honest], queries, folds)

    def score(seen: Seen, columns: Columns) -> Floats:
        return in_chunks(partial(_advantage, seen, budgets), columns, seen.queries)["advantage", 1]

    real = np.stack([score(seen, secrets) for seen in both])
    best = np.nan_to_num(summaries.mean(summaries.mean(real)), nan=-1).argmax(0)
    null = {index: score(both[index], decoys) for index in set(best)}
    return Leaks(
        [both[index].auditor for index in best],
        real[best, np.arange(len(budgets))],
        np.stack([null[index][row] for row, index in enumerate(best)]),
    )


def _advantage(seen: Seen, budgets: Sequence[int], member: Bools, queries: Queries) -> Estimates:
    return {("advantage", 1): advantage(seen.groups[0], member[seen.models], queries, seen.folds, budgets)}
