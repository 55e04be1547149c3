"""The warnings that quote a user's cells, for files that must hold none."""

import re
from collections.abc import Iterable

# The quoted parts of `class_warnings` and `spelling_warning`.
_CELLS = re.compile(r"(?<=has the label ).*(?=\. Such a sample)|(?<=has both ).*(?=, which count)", re.DOTALL)


def without_cells(warnings: Iterable[str]) -> tuple[str, ...]:
    return tuple(_CELLS.sub("[not stored]", warning) for warning in warnings)
