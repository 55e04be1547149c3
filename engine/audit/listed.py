"""The user's own list of queries."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ..arrays import Strings
from ..data.tables import Table, read_table
from ..errors import UserError
from ..study.audit import AuditSettings

DESIGNED_ON = "designed_on"
"""The column in which `design` says how many surrogates, the first ones, chose the queries."""


class Listed(NamedTuple):
    ids: Strings | None = None
    """In order; None where the protocols draw the queries."""
    designed_on: int = 0

    def budget(self, settings: AuditSettings) -> int:
        """The longest transcript, which output DP is composed over."""
        return settings.max_budget if self.ids is None else len(self.ids)


def read_listed(settings: AuditSettings, models: int) -> Listed:
    if settings.queries is None:
        return Listed()
    table = read_table(Path(settings.queries), expect=("sample",))
    ids = table.text("sample")
    if (repeated := pd.Index(ids).duplicated()).any():
        row = int(repeated.argmax())
        raise UserError(
            f"{table.where(row)} repeats the query {str(ids[row])!r}. A study holds one answer to each, so a "
            "repeat would count the same evidence twice. List it once; `unlearn-audit defences` shows what "
            "repeating a query does to noise."
        )
    return Listed(ids, designed_on(table, models))


def designed_on(table: Table, models: int) -> int:
    """How many of the surrogates the table's queries say that they were chosen on."""
    return int(table.numbers(DESIGNED_ON).max().clip(0, models // 2)) if table.has(DESIGNED_ON) else 0
