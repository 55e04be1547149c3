"""One fixed wrong label for each sample of D_u, mixed with the retained data: `salun` without its mask."""

from collections.abc import Iterator

from ..method import Context

PUBLISHED_RATE = 0.003


def unlearn(context: Context) -> Iterator[None]:
    descent = context.descent()
    for rate in context.cosine_rates():
        descent.epoch(
            context.mixed,
            lambda logits, batch: batch.task.network_loss(logits, context.relabelled(batch)),
            rate,
        )
        yield
