"""MLflow's `/invocations`."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..queries import Rows
from .instances import Instances, as_lists


@dataclass(frozen=True)
class MLflow(Instances):
    named: bool = True

    def serves(self, path: str) -> bool:
        return path.endswith("/invocations")

    def request(self, rows: Rows) -> dict[str, Any]:
        if isinstance(rows, pd.DataFrame):
            return {"dataframe_split": {"columns": list(rows.columns), "data": as_lists(rows)}}
        return {"inputs": as_lists(rows)}

    def replies(self, body: Any, rows: Rows) -> Any:
        # MLflow 1 answered with the bare list.
        return body if isinstance(body, list) else super().replies(body, rows)
