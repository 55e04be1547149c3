"""Whether the deployed model is, to the precision of its replies, a fit with or without the erased rows."""

import numpy as np

from ...arrays import Bools, Floats, Ints

_FLOAT32 = 2e-6
"""Relative. A server may compute or reply in single precision."""
_MOST_DECIMALS = 7
_ENOUGH_ROWS = 10


def replayed(deployed: Floats, without: Floats, with_them: Floats, people: Ints) -> str | None:
    """The verdict, or None if the replies show neither fit. A mismatch alone accuses nobody.

    These are predictions as a reply gives them, so that their rounding shows. `people` are those of the
    erased rows, which come first.
    """
    exact = (at for at in range(_MOST_DECIMALS) if np.allclose(deployed.round(at), deployed, 1e-7, 1e-9))
    precision = 0.5 * 10.0 ** -next(exact, np.inf) + _FLOAT32 * max(np.abs(deployed).max(), 1)

    def clearly(off: Bools) -> bool:
        """Coarse replies can hide a few people's effect, unless each one's shows or many rows move."""
        own = np.unique(people[off[: len(people)]])
        count = len(np.unique(people))
        return len(own) == count or off.sum() >= min(_ENOUGH_ROWS * np.sqrt(count), len(off) / 2)

    retrained, stale = (np.abs(deployed - fit) > precision for fit in (without, with_them))
    if not retrained.any() and clearly(stale):
        return "forgotten"
    return "remembered" if not stale.any() and clearly(retrained) else None
