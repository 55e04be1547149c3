"""The plain, picklable records that training takes and returns. Importing them needs no torch."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import NDArray

from ...arrays import Ints
from ...data.dataset import Dataset, Split
from ...seeds import derive_seed
from ...study.training import ModelSettings, TrainSettings

Weights = dict[str, NDArray[Any]]
"""A torch module's `state_dict`, with a leading axis over a group's models."""


def weights_of(weights: Weights, models: slice) -> Weights:
    return {name: value[models] for name, value in weights.items()}


@dataclass(frozen=True)
class Setup:
    """What all the models of a study share."""

    dataset: Dataset
    split: Split
    model: ModelSettings
    train: TrainSettings
    seed: int = 0
    device: str = "cpu"
    """`auto`, `cpu` or `cuda`; `auto` is settled on the machine that does the work."""


@dataclass(frozen=True)
class Group:
    """G models that are worked on together. A model's result does not depend on its companions."""

    indices: Sequence[int]
    rows: Sequence[Ints]
    """Each model's training rows of the data set, D_u included. Their numbers may differ."""
    family: str = "surrogate"
    """Models of another family, such as the pilots, get other seeds for the same index."""

    def __len__(self) -> int:
        return len(self.indices)

    def part(self, models: slice) -> "Group":
        return replace(self, indices=self.indices[models], rows=self.rows[models])

    def seeds(self, seed: int, *purpose: str | int) -> list[int]:
        return [derive_seed(seed, self.family, int(index), *purpose) for index in self.indices]


@dataclass(frozen=True)
class Trained:
    weights: Weights
    warnings: tuple[str, ...] = ()
    """Worded alike for every group, so that a study can drop the repeats."""
