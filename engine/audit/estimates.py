"""The per-secret estimates that rest on means and variances: the paper's (Eq. 54–57), and the signal.

Each is B × R × C for a batch of C secrets or decoys.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..theory import transfer
from . import blocks
from .advantage import advantage
from .auditors.choice import auditor_of
from .batches import Memberships
from .cube import Cube
from .protocols import Plan
from .queries import Queries, centred, member_sums, own_responses, running_totals, shared_responses
from .rule import VARIANCE_FLOOR

Estimates = dict[tuple[str, float], Floats]
"""By name and η. The last axis runs over secrets or decoys."""


class Moments(NamedTuple):
    """Of each query's responses over some models. The first three broadcast to (K + U) × C."""

    mean: Floats
    squares: Floats
    """The sum of squared deviations from the mean."""
    sums: Floats
    """The deviations summed over each secret's members."""
    members: Floats
    models: int
    answered: Bools


class Responses:
    """One endpoint's responses to some queries, on some models. What all secrets share is computed once."""

    def __init__(
        self, responses: Floats, queries: Queries, models: Ints, chosen_on: Ints | None = None
    ) -> None:
        self._responses, self._queries, self._models = responses, queries, models
        probes, self.orders = queries.asked(queries.shared_for(models if chosen_on is None else chosen_on))
        self._shared, self._mean = centred(shared_responses(responses, models, probes))
        self._squares = np.square(self._shared).sum(1, keepdims=True)

    def moments(self, batch: Memberships) -> Moments:
        queries, member = self._queries.of(batch.sources), batch.member[self._models].astype(np.float32)
        own, mean = centred(own_responses(self._responses, queries.own).take(self._models, 1))

        def rows(own: Floats, shared: Floats) -> Floats:
            return np.vstack([own, shared.repeat(own.shape[1], axis=1)]) if len(own) else shared

        mean, squares = rows(mean[:, 0], self._mean[:, 0]), rows(np.square(own).sum(1), self._squares[:, 0])
        sums = member_sums(own, self._shared, member)
        return Moments(mean, squares, sums, member.sum(0), len(member), queries.answered(self._responses))


class Estimator:
    """Every estimate of one plan."""

    def __init__(self, cube: Cube, plan: Plan, models: Ints, budgets: Sequence[int]) -> None:
        honest, self._budgets, self._unlearned = cube.at(plan.method, 1), budgets, bool(cube.etas)
        self.auditor = auditor_of(cube, plan, models)
        self._honest = Responses(honest, plan.queries, models)
        self._halves = [
            Responses(honest, plan.queries, half, models) for half in blocks.halves(models, cube.block)
        ]
        self._dishonest = {
            eta: Responses(cube.at(plan.method, eta), plan.queries, models) for eta in plan.etas
        }

    def of_honest(self, batch: Memberships) -> dict[str, Floats]:
        """Those that are the same at every η."""
        halves = [half.moments(batch) for half in self._halves]
        return {
            "advantage": advantage(self.auditor, batch, self._budgets),
            "signal": signal(halves, self._honest.orders, self._budgets),
        }

    def by_eta(self, batch: Memberships) -> Iterator[tuple[float, dict[str, Floats]]]:
        """The paper's, one η at a time."""
        honest = self._honest.moments(batch)
        for eta, dishonest in self._dishonest.items():
            papers = in_sample(honest, dishonest.moments(batch), self._honest.orders, self._budgets)
            if not self._unlearned:
                papers["error_in_sample"][:] = np.nan
            yield eta, papers


def in_sample(honest: Moments, dishonest: Moments, orders: Ints, budgets: Sequence[int]) -> dict[str, Floats]:
    """The paper's, which fit and score on the same models and so have a noise floor. NaN where c = 0."""
    compliance, curiosity, variance = _vectors(honest, dishonest)
    fits = np.minimum(honest.members, honest.models - honest.members) >= blocks.FEWEST_IN_GROUP
    unknown = np.where(fits & dishonest.answered, np.float32(0), np.float32("nan"))

    def total(terms: Floats) -> Floats:
        return running_totals(terms + unknown, orders, budgets)

    both_ways, squared = curiosity * compliance, compliance * compliance
    pp, cc = total(curiosity * curiosity / variance), total(squared / variance)
    pc = np.abs(total(both_ways / variance))
    with np.errstate(divide="ignore", invalid="ignore"):
        # ‖c‖ is 2q_e for the error of Eq. 57, so Eq. 13 is Eq. 16 at the length of p along c.
        along = pc / np.sqrt(cc)
        return {
            "error_in_sample": transfer.error(np.sqrt(cc)),
            "advantage_in_sample": transfer.advantage(np.sqrt(pp)),
            "gamma": pc / cc,
            "gamma_raw": np.abs(total(both_ways)) / total(squared),
            "r_perp": (1 - along * along / pp).clip(0),
            "bound": transfer.advantage(along),
        }


def _vectors(honest: Moments, dishonest: Moments) -> tuple[Floats, Floats, Floats]:
    """c and p of Eq. 54, and the variance pooled over the four cells of Eq. 52; (K + U) × C each."""
    models, members = honest.models, honest.members.clip(1, max(honest.models - 1, 1))
    both, imbalance = 1 / members + 1 / (models - members), 1 / members - 1 / (models - members)
    shift, squares = honest.mean - dishonest.mean, honest.squares + dishonest.squares
    floor = VARIANCE_FLOOR * (squares + shift * shift * models / 2)
    residual = np.maximum(
        squares - both * (honest.sums**2 + dishonest.sums**2), np.where(floor > 0, floor, 1)
    )
    return (
        shift + (honest.sums - dishonest.sums) * (imbalance / 2),
        (honest.sums + dishonest.sums) * (both / 2),
        residual / max(2 * models - 4, 1),
    )


def signal(halves: Sequence[Moments], orders: Ints, budgets: Sequence[int]) -> Floats:
    """The whitened ⟨p̂_A, p̂_B⟩ of two disjoint halves of the models: d²_Cur, free of the noise floor.

    The variance is pooled within half and group. One pooled across the halves would shrink whenever
    they happen to agree, and so bias the product upwards.
    """
    a, b = halves
    p_a, p_b = (x.sums * (1 / x.members.clip(1) + 1 / (x.models - x.members).clip(1)) for x in halves)
    known = a.answered & np.all([(x.members > 0) & (x.members < x.models) for x in halves], axis=0)
    total, freedom = a.squares + b.squares, a.models + b.models - 4
    floor = np.where(total > 0, VARIANCE_FLOOR * total, 1)
    # The reciprocal of a variance estimate is too large by ν/(ν − 2) on average.
    precision = max(freedom - 2, 1) / np.maximum(total - p_a * a.sums - p_b * b.sums, floor)
    products = running_totals(p_a * p_b * precision, orders, budgets)
    return np.where(known & (freedom > 2), products, np.float32("nan"))
