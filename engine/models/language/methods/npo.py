"""Negative preference optimisation (Zhang et al., arXiv:2404.05868).

A text's loss is −(2/β) log σ(−β(ℓ − ℓ₀)), where ℓ is its summed log-likelihood and ℓ₀ that before
unlearning. Its gradient fades as the text becomes unlikely, which plain ascent's does not.
"""

from collections.abc import Iterator

import numpy as np
from torch import Tensor
from torch.nn.functional import logsigmoid

from ..method import Context
from ..stack import Pairs
from ..training import text_loss

PUBLISHED_RATE = 1e-5
BETA = 0.1


def unlearn(context: Context) -> Iterator[None]:
    rows = np.sort(context.forget)
    before = context.trained.log_likelihoods(Pairs.of([rows] * len(context.trained))).reshape(-1, len(rows))

    def loss(sums: Tensor, pairs: Pairs) -> Tensor:
        change = sums - sums.new_tensor(before[pairs.models, rows.searchsorted(pairs.rows)])
        return -2 / BETA * logsigmoid(-BETA * change)

    return context.descend(lambda batch: text_loss(batch, loss), context.usual_loss)
