"""Chundawat et al. (arXiv:2205.08096): copy an untrained model on D_u, and the trained one elsewhere."""

from collections.abc import Iterator

import torch
from torch import Tensor

from ...training.feed import Batch
from ..divergence import divergence
from ..job import Job

PUBLISHED_RATE = 0.02


def unlearn(job: Job) -> Iterator[None]:
    untrained = job.trained.copy()
    untrained.initialise(job.group.seeds(job.setup.seed, "bad teacher"))

    def loss(logits: Tensor, batch: Batch) -> Tensor:
        bad, good = untrained.logits(batch.inputs), job.trained.logits(batch.inputs)
        return divergence(logits, torch.where(job.in_forget(batch)[..., None], bad, good))

    descent = job.descent()
    for rate in job.cosine_rates():
        descent.epoch(job.mixed, loss, rate)
        yield
