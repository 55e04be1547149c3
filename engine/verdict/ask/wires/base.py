"""What a format must say, and a table's cells as JSON values."""

import datetime
from abc import ABC, abstractmethod
from collections.abc import Callable
from decimal import Decimal
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ....errors import UserError
from ..queries import Features

Body = dict[str, Any]


class Wire(ABC):
    singly: ClassVar[bool] = False
    """Whether each row is a request of its own."""

    def serves(self, path: str) -> bool:
        """Whether an address with this path speaks the format, unless the user names another."""
        return False

    @abstractmethod
    def request(self, rows: Features) -> Body | list[Body]:
        """The body that asks about these rows, or several to be sent in turn."""

    @abstractmethod
    def replies(self, body: Any, rows: Features) -> Any:
        """What the server's body, or list of them, holds for each row, unchecked."""

    def prepared(self, path: str, get: Callable[[str], Any]) -> "Wire":
        """For one model. `get` gives the JSON at another path of its server, or None."""
        return self

    def after(self, status: int, said: str, rows: Features) -> "Wire | None":
        """Another dialect to try, if this refusal shows that the server speaks it."""
        return None

    def needs_example(self, rows: pd.DataFrame) -> bool:
        """Whether a complete row must come first, since the server infers its columns from the request."""
        return False

    def caution(self, rows: pd.DataFrame) -> str | None:
        """Where the model may not get these cells as they are."""
        return None


def as_lists(rows: Features, missing: float | None = None) -> list[Any]:
    """Plain Python values. Dates are text, in ISO 8601."""
    if np.isinf(rows.select_dtypes("floating") if isinstance(rows, pd.DataFrame) else rows).any(axis=None):
        raise UserError("A query holds an infinite number, which JSON cannot carry. Ask with --function.")
    if not isinstance(rows, pd.DataFrame):
        return list(rows.tolist())
    columns = (column.astype(object).tolist() for _, column in rows.items())
    return [
        [missing if pd.isna(cell) else _plain(cell) for cell in row] for row in zip(*columns, strict=True)
    ]


def _plain(cell: Any) -> Any:
    cell = cell.item() if isinstance(cell, np.generic) else cell
    if isinstance(cell, datetime.date | datetime.time):
        return cell.isoformat()
    return float(cell) if isinstance(cell, Decimal) else cell if isinstance(cell, int | float) else str(cell)


def has_gaps(rows: Features) -> bool:
    return isinstance(rows, pd.DataFrame) and bool(rows.isna().any(axis=None))


def missing_words(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.select_dtypes(exclude="number").isna()


def null_caution(rows: pd.DataFrame) -> str | None:
    if not missing_words(rows).any(axis=None):
        return None
    return (
        "Missing text is sent as null. A server on pandas 2 keeps that as None, which an encoder that was "
        "fitted on NaN takes for an unknown category. If yours does, have it convert them."
    )
