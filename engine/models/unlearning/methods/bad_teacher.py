"""Chundawat et al. (arXiv:2205.08096): copy an untrained model on D_u, and the trained one elsewhere."""

from collections.abc import Iterator

import torch
from torch import Tensor

from ...training.feed import Batch
from ..method import Context, divergence

PUBLISHED_RATE = 0.02


def unlearn(context: Context) -> Iterator[None]:
    untrained = context.trained.copy()
    untrained.initialise(context.group.seeds(context.setup.seed, "bad teacher"))

    def loss(logits: Tensor, batch: Batch) -> Tensor:
        bad, good = untrained.logits(batch.inputs), context.trained.logits(batch.inputs)
        teacher = torch.where(context.in_forget(batch)[..., None], bad, good)
        return divergence(logits, teacher) / context.feed.classes  # The authors average over the classes.

    descent = context.descent()
    for rate in context.cosine_rates():
        descent.epoch(context.mixed, loss, rate)
        yield
