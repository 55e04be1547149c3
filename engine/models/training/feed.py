"""The data on the device, and each model's own batches of it."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from ...arrays import Ints
from ...errors import UserError
from ...seeds import derive_seed
from ...tasks.base import Supervised
from .setup import Setup

SCALED_ONCE = 2**26
"""The most numbers that are kept scaled for any model: 256 MB."""


@dataclass(frozen=True)
class RowSets:
    """A set of the data set's rows for each of G models."""

    table: Tensor
    """G × the largest count; a model's rows come first."""
    counts: Ints

    @classmethod
    def of(cls, rows: Sequence[Ints], device: torch.device) -> "RowSets":
        counts = np.array([len(own) for own in rows])
        table = np.zeros((len(rows), counts.max()), np.int64)
        for line, own in zip(table, rows, strict=True):
            line[: len(own)] = own
        return cls(torch.from_numpy(table).to(device), counts)


@dataclass(frozen=True)
class Batch:
    """One step's B samples for each of G models."""

    rows: Tensor
    inputs: Tensor
    """G × B × the shape of a sample."""
    labels: Tensor
    weights: Tensor
    """A model's loss is the sum of its samples' losses times these: 1/B, and 0 for padding."""
    task: Supervised
    idle: tuple[int, ...] = ()
    """Models whose epoch is over already."""


class Feed:
    def __init__(self, setup: Setup, device: torch.device) -> None:
        dataset = setup.dataset
        self.device = device
        self.task, self.classes = dataset.supervised, dataset.outputs
        self.labels = torch.tensor(self.task.targets(dataset.labels), device=device)
        self.augment = setup.train.augment
        if self.augment and dataset.features.ndim != 4:
            raise UserError("train.augment needs images, and these samples are not. Remove the key.")
        self._features = torch.tensor(np.ascontiguousarray(dataset.features), device=device)
        self._shift = torch.tensor(dataset.shift, dtype=torch.float32, device=device)
        self._scale = torch.tensor(dataset.scale, dtype=torch.float32, device=device)
        # A small model's step is so short that scaling each batch afresh would show.
        self._scaled = setup.model.kind == "mlp" or dataset.features.size <= SCALED_ONCE
        if self._scaled:
            self._features = self._scaling(self._features)

    def inputs(self, rows: Tensor) -> Tensor:
        """The float32 samples at `rows`, which may have any shape."""
        taken = self._features.index_select(0, rows.flatten()).unflatten(0, rows.shape)
        return taken if self._scaled else self._scaling(taken)

    @cached_property
    def rounded(self) -> "Feed":
        """The same, but samples that were scaled once come in bfloat16, and so are rounded only once."""
        twin = copy.copy(self)
        if self._scaled:
            twin._features = self._features.bfloat16()
        return twin

    def batch(self, rows: Tensor, weights: Tensor, idle: tuple[int, ...] = ()) -> Batch:
        return Batch(rows, self.inputs(rows), self.labels[rows], weights, self.task, idle)

    def epoch(
        self, rows: RowSets, size: int, seeds: Sequence[int], *purpose: str | int, augment: bool = True
    ) -> Iterator[Batch]:
        """Each model's rows once, in an order that its seed and the purpose fix.

        A last, short batch is filled up from the start of the order, at no weight. So every step has one
        shape, batch norm sees whole batches, and no sample counts for more than another.
        """
        longest = rows.table.shape[1]
        if not longest:
            return
        width = min(size, longest)
        counts = torch.from_numpy(rows.counts).to(self.device, non_blocking=True)[:, None]
        places = torch.arange(-(-longest // width) * width, device=self.device)
        keys = random_bits(seeds, places[:longest], "order", *purpose)
        order = _argsort(keys.masked_fill_(places[:longest] >= counts, torch.iinfo(torch.int64).max))
        table = rows.table.gather(1, order.gather(1, places % counts.clamp(min=1)))
        weights = (places < counts) / counts.clamp(1, size)
        bits = random_bits(seeds, places, "augment", *purpose) if augment and self.augment else None
        for start in range(0, longest, width):
            step = (slice(None), slice(start, start + width))
            chosen = table[step].contiguous()
            inputs = self.inputs(chosen) if bits is None else self._augmented(chosen, bits[step])
            idle = tuple(np.flatnonzero(rows.counts <= start).tolist())
            yield Batch(chosen, inputs, self.labels.take(chosen), weights[step], self.task, idle)

    def _scaling(self, features: Tensor) -> Tensor:
        return (features - self._shift).div_(self._scale)

    def _augmented(self, rows: Tensor, bits: Tensor) -> Tensor:
        images = self.inputs(rows)
        if "flip" in self.augment:
            # `where` would choose pixel by pixel, at several times the cost.
            both, count = torch.stack([images, images.flip(-1)]).flatten(0, 2), rows.numel()
            chosen = torch.arange(count, device=self.device) + count * (bits.flatten() % 2)
            images = both.index_select(0, chosen).view_as(images)
        if "shift" in self.augment:
            images = _shifted(_shifted(images, bits >> 1, -1), bits >> 32, -2)
        return images


def _shifted(images: Tensor, bits: Tensor, axis: int) -> Tensor:
    """Each image moved along `axis` by up to an eighth of it, its edge repeated."""
    side = images.shape[axis]
    reach = max(1, side // 8)
    offsets = bits % (2 * reach + 1) - reach
    sources = (torch.arange(side, device=images.device) + offsets[..., None]).clamp_(0, side - 1)
    return images.gather(axis, sources[:, :, None, None].movedim(-1, axis).expand_as(images))


def _argsort(keys: Tensor) -> Tensor:
    """NumPy's vectorised sort is several times as fast as torch's on a CPU."""
    return keys.argsort(dim=1) if keys.is_cuda else torch.from_numpy(keys.numpy().argsort(axis=1))


def _signed(word: int) -> int:
    return word - (1 << 64)


def _shift_right(words: Tensor, bits: int) -> Tensor:
    """A logical shift: torch's carries the sign along."""
    return (words >> bits).bitwise_and_((1 << (64 - bits)) - 1)


def _mixed(words: Tensor) -> Tensor:
    """SplitMix64's output function (Steele, Lea and Flood, 2014), in place."""
    words.bitwise_xor_(_shift_right(words, 30)).mul_(_signed(0xBF58476D1CE4E5B9))
    words.bitwise_xor_(_shift_right(words, 27)).mul_(_signed(0x94D049BB133111EB))
    return words.bitwise_xor_(_shift_right(words, 31))


def random_bits(seeds: Sequence[int], counters: Tensor, *purpose: str | int) -> Tensor:
    """G × n integers in [0, 2⁶³), each fixed by its model's seed, its counter and the purpose.

    So they are the same on every device and in every stack. `counters` is n or G × n.
    """
    salt = derive_seed(0, *purpose)
    starts = torch.tensor([seed ^ salt for seed in seeds]).to(counters.device, non_blocking=True)
    return _shift_right(_mixed(starts[:, None] + counters * _signed(0x9E3779B97F4A7C15)), 1)
