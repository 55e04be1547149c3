"""Every per-secret estimate of one plan, for one batch of secrets or decoys."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats, Ints
from . import blocks
from .advantage import advantage
from .auditors.choice import AUDITORS
from .batches import Memberships
from .cube import Cube
from .in_sample import in_sample
from .protocols import Plan
from .signal import signal

Estimates = dict[tuple[str, float], Floats]
"""By name and η. The last axis runs over secrets or decoys."""


class Estimator:
    def __init__(self, cube: Cube, plan: Plan, models: Ints, budgets: Sequence[int]) -> None:
        self._cube, self._plan, self._models, self._budgets = cube, plan, models, budgets
        self._honest = cube.at(plan.method, 1)
        self._auditor = AUDITORS[plan.auditor](self._honest, plan.queries, blocks.folds(models, cube.block))

    def __call__(self, batch: Memberships) -> Estimates:
        """B × R × C of each."""
        cube, plan, models, budgets = self._cube, self._plan, self._models, self._budgets
        member, queries = batch.member, plan.queries.of(batch.sources)
        of_honest = {
            "advantage": advantage(self._auditor, batch, budgets),
            "signal": signal(self._honest, member, queries, models, cube.block, budgets),
        }
        found: Estimates = {}
        for eta in plan.etas:
            papers = in_sample(self._honest, cube.at(plan.method, eta), member, queries, models, budgets)
            if not cube.etas:
                papers["error_in_sample"][:] = np.nan
            found |= {(name, eta): values for name, values in (of_honest | papers).items()}
        return found
