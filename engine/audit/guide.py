"""The guide: how far each secret should move each response, as told by pilot models' gradients."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ..arrays import Floats, Ints, Strings

Effects = Callable[[Ints, Ints], Floats]
"""From C rows of the guide, and C × K or 1 × K probes, to how far each moves those responses: C × K."""
_ROWS = 4_096


@dataclass(frozen=True)
class Guide:
    """N rows: the S secrets, then the retained samples that no surrogate varies."""

    shared: Floats
    """N × the probes that are not retained, in their order. Float16, each row divided by its `scale`."""
    scale: Floats
    """Effects span too many orders of magnitude for float16 alone."""
    own: Floats
    """Each sample's effect on its own response; NaN where an import gives none."""
    unvaried: Strings = field(default_factory=lambda: np.empty(0, str))
    """The ids of the rows after the secrets'."""
    from_pilots: bool = True
    """Whether it is known to have been made without the surrogates' membership bits."""
    gains: Mapping[str, Floats] = field(default_factory=dict)
    """By method, a factor for each probe, where the responses are no longer those that the pilots gave."""

    @classmethod
    def of(cls, effects: Floats, own: Floats, unvaried: Strings | None = None) -> "Guide":
        shared, scale = np.empty(effects.shape, np.float16), np.empty(len(effects), np.float32)
        for rows in (slice(start, start + _ROWS) for start in range(0, len(effects), _ROWS)):
            part = effects[rows].astype(np.float32)
            scale[rows] = np.abs(part).max(1, initial=0)
            shared[rows] = part / np.where(scale[rows] > 0, scale[rows], 1)[:, None]
        return cls(shared, scale, own.astype(np.float32), np.empty(0, str) if unvaried is None else unvaried)


@dataclass(frozen=True)
class Prediction:
    """How far the secrets' bits move each response from its mean, if the guide is right."""

    responses: Floats
    """M × P."""
    total: Floats
    """1 × P: the sum of all the secrets' effects."""
    correlation: float
    """Between two secrets' bits. Training sets have one size, so whoever is in keeps another out."""

    def mapped(self, linear: Callable[[Floats], Floats]) -> "Prediction":
        return replace(self, responses=linear(self.responses), total=linear(self.total))

    def at(self, probes: Ints) -> "Prediction":
        return self.mapped(lambda each: each[:, probes])

    def following(self, effects: Floats) -> Floats:
        """How far the responses go with the bit of a secret that has these effects, C × P."""
        return np.float32(1 - self.correlation) * effects + np.float32(self.correlation) * self.total
