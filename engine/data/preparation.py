"""From a study's settings to everything that its later stages need to know about the data."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Ints
from ..seeds import generator
from ..study.data import DataSettings, ForgetSettings, SecretsSettings
from .dataset import Dataset, Split
from .encoding import encode
from .fingerprint import fingerprint
from .membership import Membership, eighths, sample_membership, team_size
from .sources import read_source
from .splitting import Subset, draw_subsets, split_rows, subsample


@dataclass(frozen=True)
class StudyData:
    dataset: Dataset
    split: Split
    membership: Membership
    subsets: tuple[Subset, ...]
    fingerprint: str
    """Of the samples, their roles and the secrets."""
    notes: tuple[str, ...]
    """How the data was read and divided."""
    warnings: tuple[str, ...]

    @property
    def train_size(self) -> int:
        return self.membership.size + len(self.split.forget)

    def training_rows(self, models: range, *, pilot: bool = False) -> Ints:
        """len(models) × `train_size` rows of the data set: each model's retained rows, then D_u."""
        forget = np.tile(self.split.forget, (len(models), 1))
        return np.hstack([self.membership.retained_rows(models, pilot=pilot), forget])


def prepare(
    data: DataSettings, forget: ForgetSettings, secrets: SecretsSettings, *, seed: int, share: float = 0.5
) -> StudyData:
    """Read, divide and encode the data. `share` is the part of the retained rows that each model holds."""
    held = eighths(share)
    source = subsample(read_source(data), data.subsample, seed)
    split = split_rows(source, data, forget, seed)
    spare = generator(seed, "spare").permutation(split.retained)[: len(split.retained) % team_size(held)]
    split = replace(
        split, validation=np.union1d(split.validation, spare), retained=np.setdiff1d(split.retained, spare)
    )
    membership = sample_membership(source.ids, split.retained, held, seed)
    dataset = encode(source, np.union1d(split.retained, split.forget))
    subsets = draw_subsets(split.forget, forget, seed)
    mark = fingerprint(source, split.validation, split.forget, split.tuning)
    return StudyData(dataset, split, membership, subsets, mark, dataset.notes, source.warnings)
