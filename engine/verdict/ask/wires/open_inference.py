"""The Open Inference Protocol, or V2, of KServe, MLServer and Triton."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ....errors import UserError
from ..queries import Features
from .base import Body, Wire, as_lists, has_gaps, missing_words, null_caution

_TYPES = {"b": "BOOL", "i": "INT64", "u": "UINT64", "f": "FP64"}


@dataclass(frozen=True)
class Input:
    name: str
    datatype: str
    rank: int


@dataclass(frozen=True)
class OpenInference(Wire):
    """A tensor for each column, unless the model declares a single input."""

    declared: Sequence[Input] = ()
    missing: float | None = math.nan

    def serves(self, path: str) -> bool:
        return path.endswith("/infer")

    def prepared(self, path: str, get: Callable[[str], Any]) -> Wire:
        with suppress(KeyError, TypeError):
            inputs = get(path.removesuffix("/infer"))["inputs"] if self.serves(path) else ()
            return replace(self, declared=[Input(i["name"], i["datatype"], len(i["shape"])) for i in inputs])
        return self

    def request(self, rows: Features) -> Body:
        cells, declared = as_lists(rows, self.missing), {each.name: each for each in self.declared}
        if not isinstance(rows, pd.DataFrame) or (len(declared) == 1 and declared.keys().isdisjoint(rows)):
            whole = self.declared[0] if self.declared else Input("input-0", "FP64", rows.ndim)
            return {"inputs": [_tensor(whole, list(rows.shape), np.array(cells, object).ravel().tolist())]}
        inputs = []
        for name, column in zip(rows, zip(*cells, strict=True), strict=True):
            if name in declared or not declared:
                own = declared.get(name) or Input(name, _datatype(rows[name], column), 1)
                inputs.append(_tensor(own, [len(rows), *[1] * (own.rank - 1)], list(column)))
        return {"parameters": {"content_type": "pd"}, "inputs": inputs}

    def replies(self, body: Any, rows: Features) -> Any:
        try:
            outputs = {
                each["name"]: np.array(each["data"], object).reshape(each["shape"]).tolist()
                for each in body["outputs"]
            }
            if len(outputs) == 1:
                return next(iter(outputs.values()))
            return [dict(zip(outputs, row, strict=True)) for row in zip(*outputs.values(), strict=True)]
        except (KeyError, TypeError, ValueError):
            raise UserError(
                f"The server's reply has no `outputs` with a row for each query. Check --url and --api. It "
                f"is: {body!r}"
            ) from None

    def after(self, status: int, said: str, rows: Features) -> Wire | None:
        """MLServer takes only standard JSON."""
        strict = self.missing is not None and status in (400, 422) and has_gaps(rows)
        return replace(self, missing=None) if strict else None

    def needs_example(self, rows: pd.DataFrame) -> bool:
        return bool(missing_words(rows).all().any())

    def caution(self, rows: pd.DataFrame) -> str | None:
        return null_caution(rows) if self.missing is None else None


def _datatype(column: pd.Series, cells: Sequence[Any]) -> str:
    kind = column.dtype.kind
    if kind not in _TYPES:  # Categories and objects can be numbers or truth values too.
        kind = np.array([cell for cell in cells if not pd.isna(cell)] or [""]).dtype.kind
    return "FP64" if kind in "iu" and column.hasnans else _TYPES.get(kind, "BYTES")


def _tensor(own: Input, shape: list[int], cells: list[Any]) -> Body:
    text = {"parameters": {"content_type": "str"}} if own.datatype == "BYTES" else {}
    return {"name": own.name, "shape": shape, "datatype": own.datatype, **text, "data": cells}
