"""SCRUB (Kurmanji et al., arXiv:2302.09880): leave the trained model on D_u, and keep to it elsewhere."""

from collections.abc import Iterator

from torch import Tensor

from ...training.feed import Batch
from ...training.stack import label_loss
from ..method import Context, divergence

PUBLISHED_RATE = 8e-5
ASCENT_EPOCHS = 2
TEMPERATURE = 4.0
DIVERGENCE_WEIGHT = 0.001
LABEL_WEIGHT = 0.99


def unlearn(context: Context) -> Iterator[None]:
    def distance(logits: Tensor, batch: Batch) -> Tensor:
        return divergence(logits, context.trained.logits(batch.inputs), TEMPERATURE)

    def repair(logits: Tensor, batch: Batch) -> Tensor:
        return DIVERGENCE_WEIGHT * distance(logits, batch) + LABEL_WEIGHT * label_loss(logits, batch)

    descent = context.descent()
    for epoch, rate in enumerate(context.cosine_rates()):
        if epoch < ASCENT_EPOCHS:
            descent.epoch(context.forget, lambda logits, batch: -distance(logits, batch), rate)
        descent.epoch(context.retained, repair, rate)
        yield
