"""Gradient difference (Liu et al., arXiv:2203.12817): ascend on D_u while descending on retained texts."""

from collections.abc import Iterator

from ..method import Context
from ..training import token_loss

PUBLISHED_RATE = 1e-5


def unlearn(context: Context) -> Iterator[None]:
    return context.descend(lambda batch: token_loss(context.stack, batch, sign=-1), context.usual_loss)
