"""MLflow's `/invocations`."""

import math
from typing import Any

import pandas as pd

from ..queries import Rows
from .base import Body, Wire, as_lists, missing_words
from .instances import Lists


class MLflow(Wire):
    def serves(self, path: str) -> bool:
        return path.endswith("/invocations")

    def request(self, rows: Rows) -> Body:
        if isinstance(rows, pd.DataFrame):
            # It takes NaN. Among text, null would stay None, which is another category.
            return {"dataframe_split": {"columns": list(rows.columns), "data": as_lists(rows, math.nan)}}
        return {"inputs": as_lists(rows)}

    def replies(self, body: Any, rows: Rows) -> Any:
        # MLflow 1 answered with the bare list.
        return body if isinstance(body, list) else Lists().replies(body, rows)

    def needs_example(self, rows: pd.DataFrame) -> bool:
        return bool(missing_words(rows).all().any())
