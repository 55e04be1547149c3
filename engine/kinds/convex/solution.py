"""A solved convex study: all that any η, σ, T or z* is computed from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...arrays import Floats, Ints
from ...errors import UserError
from . import sweeps, targets
from .endpoints import Endpoints
from .problem import Problem, Rows
from .samples import Samples
from .tradeoff import tradeoff
from .trials import Trials

_PIXELS = 320
_MARGIN = 0.06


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


@dataclass(frozen=True)
class Surface:
    extent: Floats
    """The lowest and the highest corner, 2 × 2."""
    predicted: Ints
    """A class for each pixel; the top row comes first."""
    confidence: Floats


def surface(solution: Solution, method: str) -> Surface:
    """The honestly unlearned model, over the training points and the queries near them."""
    problem = solution.problem
    points = np.vstack([problem.training.inputs, *(pool.inputs for pool in problem.pools.values())])
    # A far query would shrink the data to a dot.
    data = problem.training.inputs
    points = points[(np.abs(points - data.mean(axis=0)) <= np.ptp(data, axis=0).max()).all(axis=1)]
    pad = _MARGIN * np.where(np.ptp(points, axis=0) > 0, np.ptp(points, axis=0), 1)
    low, high = points.min(axis=0) - pad, points.max(axis=0) + pad
    centres = low + (np.arange(_PIXELS)[:, None] + 0.5) / _PIXELS * (high - low)
    grid = np.stack(np.meshgrid(centres[:, 0], centres[::-1, 1]), axis=-1).reshape(-1, 2)
    posteriors = problem.space.samples(grid, np.zeros(len(grid), int)).posteriors(
        solution.endpoints[method].honest
    )
    predicted, confidence = posteriors.argmax(axis=0), posteriors.max(axis=0)
    return Surface(np.array([low, high]), predicted.reshape(_PIXELS, -1), confidence.reshape(_PIXELS, -1))


def point_table(rows: Rows, classes: tuple[str, ...]) -> pd.DataFrame:
    labels = np.array(classes)[rows.labels]
    return pd.DataFrame(
        {"sample": rows.ids, "label": labels, "x1": rows.inputs[:, 0], "x2": rows.inputs[:, 1]}
    )
