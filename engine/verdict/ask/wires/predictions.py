"""Formats that reply with `predictions`. TensorFlow Serving and KServe V1 share a path, but no dialect."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ....errors import UserError
from ..queries import Features
from .base import Body, Wire, as_lists, has_gaps, missing_words, null_caution


class Predictions(Wire):
    def replies(self, body: Any, rows: Features) -> Any:
        if not isinstance(body, dict) or "predictions" not in body:
            raise UserError(
                f"The server's reply has no `predictions`. Check --url and --api. It is: {body!r}"
            )
        return body["predictions"]


class MLflow(Predictions):
    def serves(self, path: str) -> bool:
        return path.endswith("/invocations")

    def request(self, rows: Features) -> Body:
        if isinstance(rows, pd.DataFrame):
            # It takes NaN. Among text, null would stay None, which is another category.
            return {"dataframe_split": {"columns": list(rows.columns), "data": as_lists(rows, math.nan)}}
        return {"inputs": as_lists(rows)}

    def replies(self, body: Any, rows: Features) -> Any:
        # MLflow 1 answered with the bare list.
        return body if isinstance(body, list) else super().replies(body, rows)

    def needs_example(self, rows: pd.DataFrame) -> bool:
        return bool(missing_words(rows).all().any())


class Lists(Predictions):
    """A row is a list."""

    def request(self, rows: Features) -> Body:
        return {"instances": as_lists(rows)}

    def caution(self, rows: pd.DataFrame) -> str | None:
        return null_caution(rows)


@dataclass(frozen=True)
class Instances(Lists):
    """A table's row is an object, in standard JSON."""

    shared_path: bool = False

    def prepared(self, path: str, get: Callable[[str], Any]) -> Wire:
        return Instances(path.endswith(":predict"))

    def request(self, rows: Features) -> Body:
        return {"instances": _objects(rows, None)}

    def after(self, status: int, said: str, rows: Features) -> Wire | None:
        if "all scalar values" in said:
            return KServe()
        return (
            TensorFlow()
            if status == 400 and has_gaps(rows) and (self.shared_path or "null" in said)
            else None
        )


class TensorFlow(Predictions):
    """It refuses null, and takes NaN."""

    def request(self, rows: Features) -> Body:
        return {"instances": _objects(rows, math.nan)}


class KServe(Predictions):
    """It makes a DataFrame of each instance, so one holds all rows.

    It refuses NaN, and null would stay None. pandas makes NaN of a key that a later row leaves out.
    """

    def request(self, rows: Features) -> Body:
        if not isinstance(rows, pd.DataFrame):
            return {"instances": as_lists(rows)}
        first, *later = _objects(rows, None)
        present = ({name: cell for name, cell in row.items() if cell is not None} for row in later)
        return {"instances": [[first, *present]]}

    def needs_example(self, rows: pd.DataFrame) -> bool:
        return has_gaps(rows[:1])


def _objects(rows: Features, missing: float | None) -> list[Any]:
    lists = as_lists(rows, missing)
    return [dict(zip(rows, row, strict=True)) for row in lists] if isinstance(rows, pd.DataFrame) else lists
