"""What every reader of an import format returns."""

from dataclasses import dataclass
from typing import Any, Literal

from numpy.typing import NDArray

ResponseKind = Literal["margins", "logits", "probabilities", "losses"]


@dataclass(frozen=True)
class Delivery:
    arrays: dict[str, NDArray[Any]]
    """Named as in an import file. The responses may not be margins yet."""
    kind: ResponseKind | None = None
    """What the responses are, where the format says."""
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
