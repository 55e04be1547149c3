"""From `data.source` to the reader that understands it."""

import numpy as np

from ..errors import UserError
from ..study.data import DataSettings
from .dataset import Source


def read_source(data: DataSettings) -> Source:
    """All of the source; `splitting.subsample` applies `data.subsample`."""
    if data.source != ("digits",):
        raise UserError(f"There is no source {data.source[0]!r}.")
    from sklearn.datasets import load_digits

    digits = load_digits()
    pixels = digits.images.astype(np.uint8)[:, None]
    ids = np.arange(len(pixels)).astype(str)
    return Source("digits", pixels, digits.target.astype(np.int64), tuple("0123456789"), ids, scale=16.0)
