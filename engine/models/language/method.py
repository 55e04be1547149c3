"""What a method of unlearning text is given, and how it reaches each η.

A method is one file in `methods/`. It holds `unlearn(context)`, a generator that changes `context.stack` in
place and yields after each epoch; or `at_eta(context, eta)`, which takes it from the trained adapters to
that owner's. Name it in `methods/__init__.py` and in `../learners.py`.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, count

import numpy as np
import torch

from ...arrays import Ints
from ...seeds import derive_seed
from ...study.training import TrainSettings
from ...study.unlearning import UnlearnSettings, snapshot_epoch
from .stack import Pairs, Stack
from .training import Descent, Term, batches, fit, token_loss

FIRST_RATE = 2e-4
"""Where the search for a strength starts. Published rates are for all of a model's weights, and far lower."""
RELEARNING_RATE = 0.1
"""As a share of training's peak rate."""


@dataclass(frozen=True)
class Context:
    """G trained adapters, and the rows that they are to forget."""

    train: TrainSettings
    settings: UnlearnSettings
    trained: Stack
    """The adapters before unlearning. Read them, and change `stack`."""
    stack: Stack
    rows: Sequence[Ints]
    """Each adapter's training rows."""
    seeds: Sequence[int]
    forget: Ints
    rate: float

    @cached_property
    def retained(self) -> list[Ints]:
        return [rows[~np.isin(rows, self.forget)] for rows in self.rows]

    def usual_loss(self, batch: Pairs) -> Term:
        return token_loss(self.stack, batch)

    def descend(
        self, forgetting: Callable[[Pairs], Term], retaining: Callable[[Pairs], Term] | None = None
    ) -> Iterator[None]:
        """Adam on each batch of D_u, beside a batch of retained texts. An epoch is a pass over D_u."""
        descent, size = Descent(self.stack, partial(torch.optim.Adam, fused=True)), self.settings.batch_size
        laps = [
            chain.from_iterable(map(partial(batches, [own], size, [seed], "retain"), count()))
            for own, seed in zip(self.retained, self.seeds, strict=True)
        ]
        for epoch in range(self.settings.epochs):
            for batch in batches([self.forget] * len(self.stack), size, self.seeds, "forget", epoch):
                terms = [forgetting(batch)]
                if retaining:
                    terms.append(retaining(Pairs.of([next(lap).rows for lap in laps])))
                descent.step(self.rate, *terms)
            yield

    def relearned(self) -> Stack:
        """A copy of `stack`, after a little more training on its retained texts alone."""
        rate, stack = RELEARNING_RATE * self.train.learning_rate, self.stack.copy()
        brief = {"epochs": self.settings.relearn_epochs, "schedule": "constant", "warmup_epochs": 0}
        seeds = [derive_seed(seed, "relearn") for seed in self.seeds]
        list(fit(stack, self.train.model_copy(update=brief | {"learning_rate": rate}), self.retained, seeds))
        return stack


@dataclass(frozen=True)
class Method:
    published_rate: float | None
    unlearn: Callable[[Context], Iterator[None]] | None = None
    at_eta: Callable[[Context, float], None] | None = None


def visit_endpoints(context: Context, method: Method) -> Iterator[float]:
    """Yields 1, and each other η above 0, while `context.stack` is at its endpoint."""
    settings, adapters = context.settings, context.stack.adapters
    etas = [eta for eta in settings.etas if eta not in (0, 1)]
    stopped = [eta for eta in etas if eta < 1 and settings.dishonesty == "epochs"]
    if method.unlearn:
        for epoch, _ in enumerate(method.unlearn(context), start=1):
            yield from (eta for eta in stopped if snapshot_epoch(eta, settings.epochs) == epoch)
        yield 1.0
    elif method.at_eta:
        for eta in [*stopped, 1.0]:
            adapters.copy_(context.trained.adapters)
            method.at_eta(context, eta)
            yield eta
    honest = adapters.clone()
    for eta in sorted(set(etas) - set(stopped)):
        torch.lerp(context.trained.adapters, honest, eta, out=adapters)  # Eq. 36
        yield eta
