"""Gradient ascent on D_u. It never reads retained data."""

from collections.abc import Iterator

from ...training.stack import label_loss
from ..job import Job

PUBLISHED_RATE = 1e-4
CLIP = 0.1


def unlearn(job: Job) -> Iterator[None]:
    descent = job.descent(clip=CLIP, frozen_statistics=True)
    for _ in range(job.epochs):
        descent.epoch(job.forget, lambda logits, batch: -label_loss(logits, batch), job.rate)
        yield
