"""Saliency unlearning (Fan et al., the paper's [14]): wrong labels on D_u, for the salient weights only."""

from collections.abc import Iterator

import torch

from ...training.descent import per_model
from ...training.stack import Tensors, label_loss
from ..method import Context

PUBLISHED_RATE = 0.007
SALIENT_SHARE = 0.2


def unlearn(context: Context) -> Iterator[None]:
    descent = context.descent(mask=salient(context))
    for rate in context.cosine_rates():
        descent.epoch(
            context.mixed,
            lambda logits, batch: batch.task.network_loss(logits, context.relabelled(batch)),
            rate,
        )
        yield


def salient(context: Context) -> Tensors:
    """For each model, the parameters with the largest gradient summed over D_u."""
    models = context.trained
    total = {name: torch.zeros_like(value) for name, value in models.parameters.items()}
    for batch in context.feed.epoch(context.forget, context.settings.batch_size, models.seeds, augment=False):
        for name, gradient in models.gradients(batch, label_loss).items():
            total[name] += gradient
    sizes = torch.cat([value.abs_().reshape(len(models), -1) for value in total.values()], dim=1)
    kept = int(SALIENT_SHARE * sizes.shape[1])
    # Strictly above the next size down, so that a tie at zero cannot open the mask to everything.
    cut = torch.stack([own.topk(kept + 1, sorted=False).values.min() for own in sizes])
    return {name: value > per_model(cut, value) for name, value in total.items()}
