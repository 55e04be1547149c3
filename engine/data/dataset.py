"""A loaded data set, and its division into the roles of a study."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from ..arrays import Ints, Strings


@dataclass(frozen=True)
class Dataset:
    """N samples in the source's order. A model's input is `(features − shift) / scale`.

    Images and bits stay uint8 to save memory; `shift` and `scale` then broadcast against one sample.
    """

    name: str
    features: NDArray[Any]
    """N × D, or N × channels × height × width; float32 or uint8."""
    labels: Ints
    """N indices into `classes`."""
    classes: tuple[str, ...]
    ids: Strings
    shift: NDArray[Any] | float = 0.0
    scale: NDArray[Any] | float = 1.0
    table: pd.DataFrame | None = None
    """A table's N rows as the user wrote them, as text."""
    encoded: dict[str, Ints] = field(default_factory=dict)
    """For each of a table's columns, the features made from it."""
    notes: tuple[str, ...] = ()
    """How the source was read, a line for each column."""


@dataclass(frozen=True)
class Split:
    """Disjoint rows of a `Dataset`, by role."""

    validation: Ints
    """In no training set; the pool of random queries."""
    forget: Ints
    """D_u: in every training set."""
    retained: Ints
    """Each is in the training sets of some of the surrogates."""
    tuning: Ints
    """In no training set and never queried; early stopping is judged on these. May be empty."""
