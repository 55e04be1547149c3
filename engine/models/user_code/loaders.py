"""One model's rows as an ordinary `DataLoader`."""

from collections.abc import Iterator

from torch import Tensor
from torch.utils.data import DataLoader, TensorDataset

from ..training.feed import Feed, RowSets


class Loader(DataLoader[tuple[Tensor, ...]]):
    """Batches of (inputs, labels) on the device, shuffled and augmented as the built-in methods' are."""

    def __init__(self, feed: Feed, sets: RowSets, index: int, size: int, seed: int) -> None:
        count = int(sets.counts[index])
        rows = sets.table[index, :count]
        super().__init__(TensorDataset(feed.inputs(rows), feed.labels[rows]), size)
        self._feed, self._size, self._seed = feed, size, seed
        self._rows = RowSets(rows[None], sets.counts[index : index + 1])
        self._passes = 0

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor]]:  # type: ignore[override]
        self._passes += 1
        left = int(self._rows.counts[0])
        for batch in self._feed.epoch(self._rows, self._size, [self._seed], "loader", self._passes):
            # Batch norm cannot train on a last batch of one, so that one keeps a sample of its padding.
            yield batch.inputs[0, : max(left, 2)], batch.labels[0, : max(left, 2)]
            left -= self._size
