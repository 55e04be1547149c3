"""Gradient ascent on D_u. It never reads retained texts."""

from collections.abc import Iterator

from ..method import Context
from ..training import token_loss

PUBLISHED_RATE = 1e-5


def unlearn(context: Context) -> Iterator[None]:
    return context.descend(lambda batch: token_loss(context.stack, batch, sign=-1))
