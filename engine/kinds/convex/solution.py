"""A solved convex study: all that any η, σ, T or z* is computed from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...errors import UserError
from . import sweeps, targets
from .endpoints import Endpoints
from .problem import Problem
from .samples import Samples
from .tradeoff import tradeoff
from .trials import Trials


@dataclass(frozen=True)
class Solution:
    problem: Problem
    endpoints: dict[str, Endpoints]
    """By method."""
    trials: Trials
    repeats: int

    def select(self, method: str, secret: str | None = None) -> Endpoints:
        """A method's endpoints, for every target or for the one with this id."""
        if secret is None:
            return self.endpoints[method]
        ids = self.problem.training.ids
        found = np.flatnonzero(ids[self.problem.targets] == secret)
        if len(found):
            return self.endpoints[method].of(found)
        if secret in ids[self.problem.forget]:
            cause = "it is in the forget set"
        else:
            cause = (
                "it was not refitted (see audit.max_targets)"
                if secret in ids
                else "no training sample has it"
            )
        raise UserError(f"{secret!r} is not the id of a secret: {cause}. `samples` lists the ids.")

    def queries(self, protocol: str, budget: int) -> Samples:
        most = len(self.problem.pools[protocol])
        if not 1 <= budget <= most:
            raise UserError(
                f"This study has {most:,} {protocol} queries. Choose a budget from 1 to {most:,}."
            )
        return self.problem.queries(protocol, budget)

    def geometry(self, method: str, eta: float, protocol: str, budget: int) -> pd.DataFrame:
        """`targets.geometry`, with its keys."""
        found = targets.geometry(self.endpoints[method], self.queries(protocol, budget), eta)
        key = {"method": method, "eta": float(eta), "protocol": protocol, "budget": budget}
        return _keyed(found, **key, sample=self.problem.training.ids[self.problem.targets])

    def tradeoff(
        self,
        method: str,
        etas: Sequence[float],
        protocol: str,
        budgets: Sequence[int],
        sigmas: Sequence[float],
        secret: str | None = None,
    ) -> pd.DataFrame:
        queries = self.queries(protocol, max(budgets))
        found = tradeoff(self.select(method, secret), queries, etas, budgets, sigmas, self.trials)
        return _keyed(found, method=method, eta=found["eta"], protocol=protocol)

    def alignment(
        self,
        varies: str,
        method: str,
        etas: Sequence[float],
        protocol: str,
        budget: int,
        secret: str | None = None,
    ) -> pd.DataFrame:
        """γ_Q over `eta` or over `queries`."""
        endpoints, queries = self.select(method, secret), self.queries(protocol, budget)
        if varies == "eta":
            found = sweeps.over_eta(endpoints, queries, etas)
        else:
            found = sweeps.over_queries(endpoints, self.problem, protocol, budget, etas, self.repeats)
        return _keyed(found, varies=varies, method=method, eta=found["eta"], protocol=protocol, budget=budget)


def _keyed(frame: pd.DataFrame, **keys: object) -> pd.DataFrame:
    return frame.assign(**keys)[[*keys, *frame.columns.difference(list(keys), sort=False)]]
