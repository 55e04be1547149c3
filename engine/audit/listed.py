"""The user's own list of queries."""

from pathlib import Path

import pandas as pd

from ..arrays import Strings
from ..data.tables import Table, read_table
from ..errors import UserError
from ..study.audit import AuditSettings

DESIGNED_ON = "designed_on"
"""The column in which `design` says how many surrogates, the first ones, chose the queries."""


def listed_queries(settings: AuditSettings) -> Strings | None:
    """The sample ids in `audit.queries`, in order."""
    if settings.queries is None:
        return None
    table = read_table(Path(settings.queries), expect=("sample",))
    ids = table.text("sample")
    if (repeated := pd.Index(ids).duplicated()).any():
        row = int(repeated.argmax())
        raise UserError(
            f"{table.where(row)} repeats the query {str(ids[row])!r}. A study holds one answer to each, so a "
            "repeat would count the same evidence twice. List it once; `unlearn-audit defences` shows what "
            "repeating a query does to noise."
        )
    return ids


def designed_on(table: Table, models: int) -> int:
    """How many of the surrogates the table's queries say that they were chosen on."""
    return int(table.numbers(DESIGNED_ON).max().clip(0, models // 2)) if table.has(DESIGNED_ON) else 0


def listed_design(settings: AuditSettings, models: int) -> int:
    """`designed_on` of `audit.queries`."""
    if settings.queries is None:
        return 0
    return designed_on(read_table(Path(settings.queries), expect=("sample",)), models)
