"""Each text's gradient in one adapter, folded by a count sketch, for the guide."""

from collections.abc import Callable

import numpy as np
import torch

from ...arrays import Ints
from ..guide.influence import Gradients
from .stack import Pairs, Stack

MOST_BUCKETS = 4096
"""More than a classifier needs: different texts' gradients are nearly orthogonal, so folding hides more."""


def sketched_gradients(stack: Stack, index: int, seed: int) -> Callable[[Ints], Gradients]:
    random, device = torch.Generator().manual_seed(seed), stack.base.device
    size = min(MOST_BUCKETS, stack.base.size // 8)
    buckets = torch.randint(size, (stack.base.size,), generator=random, dtype=torch.int32).to(device)
    signs = (2 * torch.randint(2, buckets.shape, generator=random, dtype=torch.int8) - 1).to(device)

    def gradients(rows: Ints) -> Gradients:
        features = np.empty((len(rows), size), np.float32)
        for places, whole in stack.pair_gradients(
            Pairs(np.full(len(rows), index), rows), lambda sums, _: sums
        ):
            folded = whole.new_zeros((len(whole), size)).index_add_(1, buckets, whole * signs)
            features[places] = folded.cpu().numpy() / stack.tokens.counts[rows[places], None]
        # The loss is minus the response, and the Fisher information stands in for its curvature.
        ones = np.ones(len(rows), np.float32)
        return Gradients(features, ones, ones)

    return gradients
