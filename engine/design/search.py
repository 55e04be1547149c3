"""The points with the least β at a given error, over the auditor's own retained sets.

At error e the noise is σ = ‖c‖/2q_e, so Eq. 12 gives β = 2Φ(q_e‖p‖/‖c‖) − 1: only that ratio matters. Left
alone, the search would buy it with points whose c is minute, and a σ that no owner could hold.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints
from ..kinds.convex.endpoints import Endpoints
from ..kinds.convex.samples import Samples
from ..theory import transfer

LEAST_NOISE = 0.5
"""The design's σ as a share of what a whole budget of random queries tolerates."""
TAIL_WEIGHT = 0.1
"""Of the most exposed 2% of the targets in the cost, beside the mean."""
_AIM, _WEAK_WORLDS = 0.6, 0.1
"""The share aimed at in all but the weakest worlds, so as to clear `LEAST_NOISE` in the owner's."""
_SCREENING_WORLDS = 4
_SHORTLIST = 200
_TINY = 1e-20


@dataclass(frozen=True)
class _Vectors:
    """J candidates' c² (J × W) and p² (J × W × S), in units of the c² of a whole budget of random queries."""

    gains: Floats
    leaks: Floats
    separation: np.float32

    def best_beside(self, others: list[int], size: int) -> tuple[int, float]:
        """The candidate to add and the cost with it, on the way to `size` queries."""
        signal = np.maximum(self.gains[others].sum(0) + self.gains, _TINY)
        ratio = (self.leaks[others].sum(0) + self.leaks) / signal[:, :, None]
        beta = transfer.advantage(self.separation * np.sqrt(ratio))
        top = max(1, beta.shape[2] // 50)
        tail = np.partition(beta, -top, axis=2)[:, :, -top:].mean((1, 2))
        noise = np.sqrt(np.quantile(signal, _WEAK_WORLDS, axis=1) * size / (len(others) + 1))
        cost = beta.mean((1, 2)) + TAIL_WEIGHT * tail + np.maximum(_AIM - noise, 0)
        cost[others] = np.inf
        return int(cost.argmin()), float(cost.min())

    def best_of_size(self, size: int) -> tuple[float, list[int]]:
        """Greedily, and then each query in turn is chosen again beside all the others."""
        chosen: list[int] = []
        for _ in range(3 * size):
            others = chosen[1:] if len(chosen) == size else chosen
            best, cost = self.best_beside(others, size)
            chosen = [*others, best]
        return cost, chosen


def search(worlds: Sequence[Endpoints], candidates: Samples, eta: float, budget: int, error: float) -> Ints:
    """At most `budget` distinct candidates. Few is better: each further direction reaches more targets."""
    compliance = np.square([world.compliance(candidates, eta) for world in worlds]).T
    unit = np.maximum(budget * compliance.mean(0), _TINY)
    gains = compliance / unit
    shortlist = _shortlist(worlds[:_SCREENING_WORLDS], candidates, compliance, gains, budget)
    leaks = np.square([world.curiosity(candidates[shortlist]) for world in worlds]).transpose(2, 0, 1)
    vectors = _Vectors(
        gains[shortlist].astype(np.float32),
        np.ascontiguousarray(leaks / unit[:, None], np.float32),
        np.float32(transfer.separation(error)),
    )
    tried: list[tuple[float, list[int]]] = []
    for size in np.unique(np.geomspace(1, min(budget, len(shortlist)), 12).round().astype(int)):
        tried.append(vectors.best_of_size(size))
        if min(tried) not in tried[-2:]:
            break
    return shortlist[min(tried)[1]]


def _shortlist(
    worlds: Sequence[Endpoints], candidates: Samples, compliance: Floats, gains: Floats, budget: int
) -> Ints:
    """The best ratios alone, in equal parts among those strong enough for a few queries, more, or all."""
    leak = np.mean([np.abs(world.curiosity(candidates)).mean(0) for world in worlds], axis=0)
    order = np.argsort(leak / np.maximum(np.sqrt(compliance[:, : len(worlds)]).mean(1), _TINY), kind="stable")
    weakest = np.quantile(gains, _WEAK_WORLDS, axis=1)[order]
    parts = [order[size * weakest >= _AIM**2][: _SHORTLIST // 3] for size in (2, budget**0.5, budget)]
    ranked = np.concatenate([*parts, order])
    return ranked[np.sort(np.unique(ranked, return_index=True)[1])][:_SHORTLIST]
