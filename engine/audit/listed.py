"""The user's own list of queries."""

from pathlib import Path

from ..arrays import Strings
from ..data.tables import read_table
from ..study.audit import AuditSettings


def listed_queries(settings: AuditSettings) -> Strings | None:
    """The sample ids in `audit.queries`, in order, repeats included."""
    if settings.queries is None:
        return None
    return read_table(Path(settings.queries), expect=("sample",)).text("sample")
