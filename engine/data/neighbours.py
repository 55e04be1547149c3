"""The validation samples that look most like each secret's own sample."""

import numpy as np
from sklearn.neighbors import NearestNeighbors

from ..arrays import Floats, Ints
from .preparation import StudyData

VALUES_AT_ONCE = 2**24


def nearest_validation(data: StudyData, count: int) -> Ints | None:
    """S × up to `count` places in `split.validation`, nearest first, by distance between model inputs.

    None where the secrets have no sample of their own.
    """
    own = data.membership.own_rows
    if (own < 0).any():
        return None

    def flat(rows: Ints) -> Floats:
        return data.dataset.inputs(rows).reshape(len(rows), -1)

    pool = data.split.validation
    index = NearestNeighbors(n_neighbors=min(count, len(pool)), algorithm="brute").fit(flat(pool))
    parts = np.array_split(own, -(-len(own) * data.dataset.features[0].size // VALUES_AT_ONCE))
    return np.concatenate(
        [index.kneighbors(flat(part), return_distance=False).astype(np.int32) for part in parts]
    )
