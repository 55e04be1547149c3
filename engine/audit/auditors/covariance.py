"""The shrinkage-covariance auditor: the paper's rule, on answers that were first decorrelated."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from sklearn.covariance import ledoit_wolf_shrinkage

from ...arrays import Floats, Ints
from ..blocks import Fold
from ..queries import Queries

MOST_QUERIES = 1_000
"""Beyond this many, only the diagonal rule is tried."""
_LEAST_SHRINKAGE = 0.01
"""It keeps the covariance invertible where queries repeat one another."""


@dataclass(frozen=True)
class Seen:
    """Responses as one auditor scores them, in the form that the estimators take."""

    auditor: str
    groups: Sequence[Floats]
    models: Ints
    """The surrogate that each row of a group is."""
    queries: Queries
    folds: list[Fold]


def whitener(groups: Sequence[Floats]) -> Floats:
    """T × T, from groups of models × T that share a covariance, with Ledoit and Wolf's shrinkage.

    It is triangular, so the first t whitened answers depend on the first t answers alone.
    """
    residuals = np.vstack([group - group.mean(0, dtype=np.float64) for group in groups])
    spread = residuals.std(0)
    spread[spread == 0] = 1
    residuals /= spread
    shrinkage = max(ledoit_wolf_shrinkage(residuals, assume_centered=True), _LEAST_SHRINKAGE)
    correlation = (1 - shrinkage) * residuals.T @ residuals / len(residuals)
    np.fill_diagonal(correlation, 1)
    return np.asarray(solve_triangular(cholesky(correlation), np.eye(len(spread))) / spread[:, None])


def auditors(groups: Sequence[Floats], queries: Queries, folds: list[Fold]) -> list[Seen]:
    """Both auditors of shared queries. Each fold gets its own copy of the models, whitened by its own fit."""
    plain = Seen("diagonal", groups, np.arange(len(groups[0])), queries, folds)
    if not 1 < queries.budget <= MOST_QUERIES:
        return [plain]
    copies, models, stacked = [], np.empty(0, np.intp), []
    for fold in folds:
        rows = np.concatenate(fold)
        sets = [
            _whitened([group[:, order][rows] for group in groups], len(fold.fit))
            for order in queries.shared_for(fold.fit)
        ]
        copies.append(np.concatenate(sets, axis=2))
        stacked.append(Fold(*np.split(len(models) + np.arange(len(rows)), [len(fold.fit)])))
        models = np.concatenate([models, rows])
    columns = Queries(queries.own, np.arange(queries.shared.size).reshape(queries.shared.shape))
    return [plain, Seen("covariance", list(np.concatenate(copies, axis=1)), models, columns, stacked)]


def _whitened(groups: list[Floats], fitting: int) -> Floats:
    # Centred first, so that a constant query stays exactly constant and gets no weight.
    centred = np.stack(groups).astype(np.float64) - groups[0][0]
    return np.asarray(centred @ whitener(list(centred[:, :fitting])), np.float32)
