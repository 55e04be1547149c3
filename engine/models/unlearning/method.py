"""What an unlearning method is, and what it is given.

A built-in method is one file in `methods/`, listed in `methods/__init__.py`, that holds

- `PUBLISHED_RATE`, the learning rate of the recipe that it follows, and
- `unlearn(context)`, a generator that changes `context.models` in place and yields after each epoch.

A method whose dishonest owner does not stop early holds `at_eta(context, eta)` instead, which takes
`context.models` from the trained weights to that owner's. Its `PUBLISHED_RATE` is None if it has no rate.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from ...arrays import Bools, Ints
from ...study.unlearning import UnlearnSettings
from ..stopwatch import Stopwatch
from ..training.descent import Descent, Rule, cosine
from ..training.devices import synchronised_clock
from ..training.factory import make_descent, make_feed, make_stack
from ..training.feed import Batch, Feed, RowSets, random_bits
from ..training.setup import Group, Setup, Weights
from ..training.stack import Stack, Tensors


@dataclass(frozen=True)
class Context:
    """G trained models, and the rows that they are to forget."""

    setup: Setup
    settings: UnlearnSettings
    group: Group
    feed: Feed
    trained: Stack
    """The models before unlearning. Read them, and change `models`."""
    models: Stack
    forget_rows: Ints
    covered: Bools
    """G × `forget_rows`: those that each model is to forget. It treats the others as retained."""
    rate: float
    stopwatch: Stopwatch = field(default_factory=lambda: Stopwatch(synchronised_clock))
    """Pause it for work that the honest owner would not do."""

    @classmethod
    def of(
        cls,
        setup: Setup,
        settings: UnlearnSettings,
        group: Group,
        weights: Weights,
        rate: float | None,
        forget: Ints | None = None,
    ) -> "Context":
        """`forget` is D_u unless a part of it is given."""
        trained = make_stack(setup, group, weights)
        rows = setup.split.forget if forget is None else forget
        every = np.ones((len(group), len(rows)), bool)
        return cls(
            setup, settings, group, make_feed(setup), trained, trained.copy(), rows, every, rate or 0.0
        )

    @property
    def epochs(self) -> int:
        return self.settings.epochs

    @property
    def own_forget(self) -> list[Ints]:
        return [self.forget_rows[own] for own in self.covered]

    @cached_property
    def forget(self) -> RowSets:
        return RowSets.of(self.own_forget, self.feed.device)

    @cached_property
    def retained(self) -> RowSets:
        each = zip(self.group.rows, self.own_forget, strict=True)
        return RowSets.of([rows[~np.isin(rows, own)] for rows, own in each], self.feed.device)

    @cached_property
    def mixed(self) -> RowSets:
        """Each model's whole training set: its retained rows and D_u."""
        return RowSets.of(self.group.rows, self.feed.device)

    def descent(
        self, *, clip: float | None = None, mask: Tensors | None = None, frozen_statistics: bool = False
    ) -> Descent:
        """SGD on `models`, by the fastest path that there is. `Rule` explains the options."""
        rule = Rule(
            self.epochs,
            self.settings.batch_size,
            clip=clip,
            mask=mask,
            frozen_statistics=frozen_statistics,
            private=self.settings.private,
            precision=self.setup.train.precision,
        )
        return make_descent(self.models, self.feed, rule, "unlearn")

    def cosine_rates(self) -> list[float]:
        return [self.rate * cosine(epoch, self.epochs) for epoch in range(self.epochs)]

    def in_forget(self, batch: Batch) -> Tensor:
        """G × B: which of the batch's samples are in D_u."""
        place = self._forget_place.take(batch.rows)
        return (place >= 0) & self._covered.gather(1, place.clamp(min=0))

    def relabelled(self, batch: Batch) -> Tensor:
        """The batch's labels, with a wrong one, fixed for each model and sample, on D_u."""
        place = self._forget_place.take(batch.rows).clamp(min=0)
        return torch.where(self.in_forget(batch), self._wrong_labels.gather(1, place), batch.labels)

    @cached_property
    def _covered(self) -> Tensor:
        return torch.tensor(self.covered, device=self.feed.device)

    @cached_property
    def _rows(self) -> Tensor:
        return torch.tensor(self.forget_rows, dtype=torch.int64, device=self.feed.device)

    @cached_property
    def _forget_place(self) -> Tensor:
        """For each row of the data set, its place in D_u or −1."""
        place = torch.full_like(self.feed.labels, -1)
        place[self._rows] = torch.arange(len(self.forget_rows), device=place.device)
        return place

    @cached_property
    def _wrong_labels(self) -> Tensor:
        rows, classes = self._rows, self.feed.classes
        offsets = 1 + random_bits(self.models.seeds, rows, "wrong label") % (classes - 1)
        return (self.feed.labels[rows] + offsets) % classes


@dataclass(frozen=True)
class Method:
    published_rate: float | None
    unlearn: Callable[[Context], Iterator[None]] | None = None
    at_eta: Callable[[Context, float], None] | None = None
    notes: tuple[str, ...] = ()


def divergence(student: Tensor, teacher: Tensor, temperature: float = 1.0) -> Tensor:
    """KL(teacher ‖ student) for each sample, G × B, from G × B × C logits.

    It is scaled by temperature², which keeps its gradient's size (Hinton et al., arXiv:1503.02531).
    """
    taught, learnt = ((logits.float() / temperature).log_softmax(2) for logits in (teacher, student))
    return (taught.exp() * (taught - learnt)).sum(2) * temperature**2
