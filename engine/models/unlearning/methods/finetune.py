"""More training on the retained data alone, so that D_u fades."""

from collections.abc import Iterator

from ...training.stack import label_loss
from ..method import Context

PUBLISHED_RATE = 0.01


def unlearn(context: Context) -> Iterator[None]:
    descent = context.descent()
    for rate in context.cosine_rates():
        descent.epoch(context.retained, label_loss, rate)
        yield
