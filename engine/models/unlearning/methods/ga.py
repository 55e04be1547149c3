"""Gradient ascent on D_u. It never reads retained data."""

from collections.abc import Iterator

from ...training.stack import label_loss
from ..method import Context

PUBLISHED_RATE = 1e-4
CLIP = 0.1


def unlearn(context: Context) -> Iterator[None]:
    descent = context.descent(clip=CLIP, frozen_statistics=True)
    for _ in range(context.epochs):
        descent.epoch(context.forget, lambda logits, batch: -label_loss(logits, batch), context.rate)
        yield
