"""NegGrad+ (Kurmanji et al., arXiv:2302.09880): each step descends on retained data and ascends on D_u."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

import torch

from ...training.feed import Batch
from ...training.stack import label_loss
from ..method import Context

PUBLISHED_RATE = 0.01
RETAINED_WEIGHT = 0.95
"""β in β · loss(retained) − (1 − β) · loss(D_u)."""


def unlearn(context: Context) -> Iterator[None]:
    descent = context.descent()
    for epoch, rate in enumerate(context.cosine_rates()):
        descent.run(
            map(_paired, descent.batches(context.retained), _endless(context, epoch)), label_loss, rate
        )
        yield


def _endless(context: Context, epoch: int) -> Iterator[Batch]:
    """D_u over and over, afresh in each epoch: an epoch is as long as the stack's largest model needs."""
    for lap in count():
        yield from context.feed.epoch(
            context.forget, context.settings.batch_size, context.models.seeds, "ascent", epoch, lap
        )


def _paired(retained: Batch, forget: Batch) -> Batch:
    return replace(
        retained,
        rows=torch.cat([retained.rows, forget.rows], 1),
        inputs=torch.cat([retained.inputs, forget.inputs], 1),
        labels=torch.cat([retained.labels, forget.labels], 1),
        weights=torch.cat([RETAINED_WEIGHT * retained.weights, (RETAINED_WEIGHT - 1) * forget.weights], 1),
    )
