"""Poisson sampling: each sample joins each batch on a coin of its own, as the accountant assumes."""

from collections.abc import Sequence

import numpy as np

from ...arrays import Ints
from ...seeds import generator


def poisson_epoch(counts: Ints, steps: Ints, seeds: Sequence[int], *purpose: str | int) -> tuple[Ints, Ints]:
    """Batches for G models with `counts` samples each, at the rate 1 / `steps`.

    Returns the places of each batch's samples, most steps × G × the largest batch and padded with zeros,
    and each batch's size, most steps × G.
    """
    sizes = np.zeros((steps.max(), len(seeds)), np.int64)
    drawn = []
    for model, (count, own, seed) in enumerate(zip(counts.tolist(), steps.tolist(), seeds, strict=True)):
        # Choosing how many coins fall heads, and then which, costs the epoch's size and not steps times it.
        random, coins = generator(seed, "poisson", *purpose), count * own
        heads = random.choice(coins, random.binomial(coins, 1 / max(own, 1)), replace=False, shuffle=False)
        step, place = np.divmod(np.sort(heads), max(count, 1))
        sizes[:, model] = np.bincount(step, minlength=len(sizes))
        drawn.append(place)
    taken = np.arange(sizes.max(initial=1)) < sizes.T[..., None]
    places = np.zeros(taken.shape, np.int64)
    places[taken] = np.concatenate(drawn)
    return places.swapaxes(0, 1), sizes
