"""The auditors that there are, and what the strongest of them learns from a list of queries."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...arrays import Floats, Ints
from ...levels import LEVEL
from ...study.audit import AuditSettings
from .. import blocks, summaries
from ..advantage import advantages
from ..batches import Memberships
from ..cube import Cube
from ..intervals import mean_over_secrets
from ..queries import Queries
from ..significance import q_values
from .base import Auditor
from .covariance import Covariance
from .diagonal import Diagonal

AUDITORS: dict[str, type[Auditor]] = {each.name: each for each in (Diagonal, Covariance)}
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
        return pd.DataFrame(
            mean_over_secrets("advantage", real, null, len(AUDITORS))
            | {
                "advantage_p99": summaries.percentile(self.secrets, 99).mean(1),
                "decoy_p99": summaries.percentile(self.decoys, 99).mean(1),
                "significant": (self.q_values() < LEVEL).sum(2).mean(1).round().astype(int),
                "advantage_auditor": self.auditor,
            }
        )


def leaks(
    honest: Floats,
    secrets: Memberships,
    decoys: Memberships,
    queries: Queries,
    folds: list[blocks.Fold],
    budgets: Sequence[int],
) -> Leaks:
    auditors = [each for kind in AUDITORS.values() if (each := kind(honest, queries, folds)).applies()]
    real = np.stack([advantages(auditor, secrets, budgets) for auditor in auditors])
    best = np.nan_to_num(summaries.mean(summaries.mean(real)), nan=-1).argmax(0)
    null = {index: advantages(auditors[index], decoys, budgets) for index in set(best)}
    return Leaks(
        [auditors[index].name for index in best],
        real[best, np.arange(len(budgets))],
        np.stack([null[index][row] for row, index in enumerate(best)]),
    )


def transcript_leak(cube: Cube, method: str, probes: Ints, settings: AuditSettings, seed: int) -> Leaks:
    """What the responses to `probes` tell about each secret."""
    secrets, decoys = Memberships.secrets(cube), Memberships.decoys(cube, settings.decoys, seed)
    queries, folds = (
        Queries.for_all(cube, np.sort(probes)[None]),
        blocks.folds(np.arange(cube.models), cube.block),
    )
    return leaks(cube.at(method, 1), secrets, decoys, queries, folds, [len(probes)])
