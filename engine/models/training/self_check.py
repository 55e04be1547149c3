"""A fast path shows that it works on this machine and model before it is used.

Rounding to bfloat16 turns an untrained ResNet's step by about 20°, and hardly changes its length. A wrong
rate, lost momentum or a lost gradient changes the length. So length and direction have limits of their own.
"""

import torch
from torch import Tensor

from .descent import Descent
from .feed import Batch
from .stack import Stack, Tensors

RATES = (0.001, 0.01)
"""After a short first step, the first one's momentum makes up nearly half of the whole way."""
LENGTH_FACTOR = 1.3
LEAST_COSINE = 0.5
LEAST_ENTRIES = 16
"""Fewer moving weights than this, as a mask may leave in a tensor, are too noisy to judge apart."""
NEGLIGIBLE = 1e-3
"""Of the model's typical gradient. A bias under batch norm has rounding errors for a gradient."""


def self_checked(fast: Descent) -> Descent:
    """Raise unless `fast` takes the plain path's two steps. It and its models are left as they were."""
    models, feed = fast.models, fast.feed
    size = min(fast.rule.batch_size, len(feed.labels))
    rows = (torch.arange(size, device=feed.device) * len(feed.labels) // size).repeat(len(models), 1)
    batch = feed.batch(rows, torch.full(rows.shape, 1 / size, device=feed.device))

    def loss(logits: Tensor, batch: Batch) -> Tensor:
        # Under the true labels a well-trained model has next to no gradient to compare.
        return feed.task.network_loss(logits, (batch.labels + 1) % feed.classes)

    start = models.copy()
    flat = _without_gradient(Descent(start.copy(), feed, fast.rule, fast.purpose).gradients(batch, loss))
    plain = Descent(start.copy(), feed, fast.rule, fast.purpose)
    try:
        for descent in (plain, fast):
            for rate in RATES:
                descent.run([batch], loss, rate)
        _compare(start, plain.models, models, flat)
    finally:
        models.load(start.tensors)
    for value in fast.state():
        value.zero_()
    return fast


def _without_gradient(gradients: Tensors) -> set[str]:
    sizes = {name: float(value.square().mean().sqrt()) for name, value in gradients.items()}
    typical = sorted(sizes.values())[len(sizes) // 2]
    return {name for name, size in sizes.items() if size < NEGLIGIBLE * typical}


def _compare(start: Stack, plain: Stack, fast: Stack, skipped: set[str]) -> None:
    """Each tensor over all models, and then each model over all its parameters."""
    whole = torch.zeros((3, len(start)), device=start.device)
    for name, before in start.tensors.items():
        if name in skipped or not before.is_floating_point():
            continue
        wanted, taken = ((stack.tensors[name] - before).reshape(len(start), -1) for stack in (plain, fast))
        products = torch.stack([wanted.square().sum(1), taken.square().sum(1), (wanted * taken).sum(1)])
        if wanted.count_nonzero() >= LEAST_ENTRIES:
            _require_alike(name, *products.sum(1).tolist())
        if name in start.trainable:
            whole += products
    for index, sums in enumerate(whole.T.tolist()):
        _require_alike(f"model {index}", *sums)


def _require_alike(what: str, wanted: float, taken: float, product: float) -> None:
    """From the two steps' squared lengths and their inner product. NaN passes neither test."""
    if not wanted / LENGTH_FACTOR**2 <= taken <= wanted * LENGTH_FACTOR**2:
        raise ArithmeticError(f"it moves {what} by {taken**0.5:.3g}, and the plain path by {wanted**0.5:.3g}")
    if not product >= LEAST_COSINE * (wanted * taken) ** 0.5:
        raise ArithmeticError(f"it moves {what} in another direction than the plain path")
