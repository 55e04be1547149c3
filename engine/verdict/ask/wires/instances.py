"""`instances` in, `predictions` out: TensorFlow Serving, and KServe's first protocol."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ....errors import UserError
from ..queries import Rows


@dataclass(frozen=True)
class Instances:
    named: bool
    """Whether a table's row is an object with the columns' names, or a list in their order."""

    def serves(self, path: str) -> bool:
        return self.named and path.endswith(":predict")

    def request(self, rows: Rows) -> dict[str, Any]:
        if self.named and isinstance(rows, pd.DataFrame):
            return {"instances": [dict(zip(rows.columns, row, strict=True)) for row in as_lists(rows)]}
        return {"instances": as_lists(rows)}

    def replies(self, body: Any, rows: Rows) -> Any:
        if not isinstance(body, dict) or "predictions" not in body:
            raise UserError(
                f"The server's reply has no `predictions`. Check --url and --api. It is: {body!r}"
            )
        return body["predictions"]


def as_lists(rows: Rows) -> list[Any]:
    """Plain Python values, with None where one is missing."""
    if np.isinf(rows.select_dtypes(float) if isinstance(rows, pd.DataFrame) else rows).any(axis=None):
        raise UserError("A query holds an infinite number, which JSON cannot carry. Ask with --function.")
    values = (
        rows.astype(object).where(rows.notna(), None).to_numpy() if isinstance(rows, pd.DataFrame) else rows
    )
    return list(values.tolist())
