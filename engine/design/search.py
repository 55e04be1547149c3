"""The points with the least β at a given error, over the auditor's own retained sets.

At error e the noise is σ = ‖c‖/2q_e, so Eq. 12 gives β = 2Φ(q_e‖p‖/‖c‖) − 1: only that ratio matters. Left
alone, the search would buy it with points whose c is minute, and a σ that no owner could hold.
"""

import numpy as np

from ..arrays import Floats, Ints
from ..theory import transfer

LEAST_NOISE = 0.5
"""The design's σ as a share of what as many random queries tolerate."""
TAIL_WEIGHT = 0.1
_AIM = 0.6
_WEAK_WORLDS = 0.1
"""The search aims at `_AIM` in all but this share of worlds, so as to clear `LEAST_NOISE` in the owner's."""
_TAIL_SHARE = 0.02
_SHORTLIST = 200
_PASSES = 2


def search(compliance: Floats, curiosity: Floats, budget: int, error: float) -> Ints:
    """`budget` distinct candidates, from their c² (W × J) and p² (W × S × J): greedily, then by swaps."""
    unit = np.maximum(compliance.mean(1, keepdims=True), np.finfo(np.float32).tiny)
    shortlist = _shortlist(compliance / unit, curiosity, unit, max(_SHORTLIST, 2 * budget))
    gains, leaks = compliance[:, shortlist] / unit, curiosity[:, :, shortlist] / unit[:, :, None]
    # Candidates first, so that each one's worlds and targets lie together.
    leaks, distance = np.ascontiguousarray(leaks.transpose(2, 0, 1)), np.float32(transfer.separation(error))

    def best_beside(others: list[int]) -> int:
        signal = np.maximum(gains[:, others].sum(1) + gains.T, 1e-20)
        beta = transfer.advantage(distance * np.sqrt((leaks[others].sum(0) + leaks) / signal[:, :, None]))
        top = max(1, round(_TAIL_SHARE * beta.shape[2]))
        tail = np.partition(beta, -top, axis=2)[:, :, -top:].mean((1, 2))
        noise = np.sqrt(np.quantile(signal, _WEAK_WORLDS, axis=1) / (len(others) + 1))
        cost = beta.mean((1, 2)) + TAIL_WEIGHT * tail + np.maximum(_AIM - noise, 0)
        cost[others] = np.inf
        return int(cost.argmin())

    chosen: list[int] = []
    for _ in range(min(budget, len(shortlist))):
        chosen.append(best_beside(chosen))
    for _ in range(_PASSES * len(chosen) if budget <= _SHORTLIST // 2 else 0):
        chosen = [*chosen[1:], best_beside(chosen[1:])]
    return shortlist[chosen]


def _shortlist(gains: Floats, curiosity: Floats, unit: Floats, count: int) -> Ints:
    """The best ratios on their own, half of them among the candidates that are strong enough alone."""
    ratio = (np.sqrt(curiosity / unit[:, :, None]).mean(1)).mean(0) / np.maximum(
        np.sqrt(gains).mean(0), 1e-20
    )
    order, weakest = np.argsort(ratio, kind="stable"), np.quantile(gains, _WEAK_WORLDS, axis=0)
    strong, fair = (order[weakest[order] >= least] for least in (_AIM**2, _AIM**2 / 100))
    ranked = np.concatenate([strong[: count // 2], fair, order])
    return ranked[np.sort(np.unique(ranked, return_index=True)[1])][:count]
