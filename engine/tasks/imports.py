"""What a reader of an import format returns."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

RESPONSE_AXES = {"honest": 2, "original": 2, "retrained": 2, "skipping": 2, "dishonest": 3}
"""Of each array of responses, not counting one for classes."""


@dataclass(frozen=True)
class ImportedArrays:
    arrays: dict[str, NDArray[Any]]
    """Named as in an import file. They may not hold responses yet: see `Task.imported`."""
    kind: str | None = None
    """What they hold, where the format says."""
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def responses(self) -> dict[str, NDArray[Any]]:
        """Arrays of the wrong type are left for the importer to refuse."""
        given = {name: self.arrays[name] for name in RESPONSE_AXES if name in self.arrays}
        given = {name: array for name, array in given.items() if array.dtype.kind in "fiu"}
        return given if "honest" in given and given["honest"].size else {}
