"""A fast path shows that it works on this machine and model before it is used."""

import torch
from torch import Tensor

from .descent import Descent
from .feed import Batch
from .stack import Stack, cross_entropy

TOLERANCE = 0.7
"""On a step's relative error. bfloat16 gives about 0.3 in an untrained ResNet; a lost gradient gives 1."""
RATE = 0.01


def self_checked(fast: Descent) -> Descent:
    """Raise unless `fast` takes the plain path's step. It and its models are left as they were."""
    models, feed = fast.models, fast.feed
    size = min(fast.rule.batch_size, len(feed.labels))
    rows = (torch.arange(size, device=feed.device) * len(feed.labels) // size).repeat(len(models), 1)
    batch = feed.batch(rows, torch.full(rows.shape, 1 / size, device=feed.device))

    def loss(logits: Tensor, batch: Batch) -> Tensor:
        # Under the true labels a well-trained model has next to no gradient to compare.
        return cross_entropy(logits, (batch.labels + 1) % feed.classes)

    start, plain = models.copy(), models.copy()
    Descent(plain, feed, fast.rule, fast.purpose).run([batch], loss, RATE)
    try:
        fast.run([batch], loss, RATE)
        error, step = _distances(models, plain), _distances(start, plain)
    finally:
        models.load(start.tensors)
    if not (error <= TOLERANCE * step).all():
        raise ArithmeticError(f"its step differs from the plain one by {(error / step).max():.0%}")
    for value in fast.state():
        value.zero_()
    return fast


def _distances(one: Stack, other: Stack) -> Tensor:
    """Between each model's parameters in the two stacks."""
    parts = [(value - other.tensors[name]).reshape(len(one), -1) for name, value in one.parameters.items()]
    return torch.stack([part.norm(dim=1) for part in parts]).norm(dim=0)
