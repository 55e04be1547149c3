"""SCRUB (Kurmanji et al., arXiv:2302.09880): leave the trained model on D_u, and keep to it elsewhere."""

from collections.abc import Iterator

from torch import Tensor

from ...training.feed import Batch
from ...training.stack import label_loss
from ..divergence import divergence
from ..job import Job

PUBLISHED_RATE = 8e-5
ASCENT_EPOCHS = 2
TEMPERATURE = 4.0
DIVERGENCE_WEIGHT = 0.001
LABEL_WEIGHT = 0.99


def unlearn(job: Job) -> Iterator[None]:
    def distance(logits: Tensor, batch: Batch) -> Tensor:
        return divergence(logits, job.trained.logits(batch.inputs), TEMPERATURE)

    def repair(logits: Tensor, batch: Batch) -> Tensor:
        return DIVERGENCE_WEIGHT * distance(logits, batch) + LABEL_WEIGHT * label_loss(logits, batch)

    descent = job.descent()
    for epoch, rate in enumerate(job.cosine_rates()):
        if epoch < ASCENT_EPOCHS:
            descent.epoch(job.forget, lambda logits, batch: -distance(logits, batch), rate)
        descent.epoch(job.retained, repair, rate)
        yield
