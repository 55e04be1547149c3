"""Cells as a deployed model takes them, kept exactly in a plan or a canary folder."""

import io
from base64 import b64decode, b64encode

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import UserError

_WITH_NAN = b"missing is NaN"


def packed(frame: pd.DataFrame) -> str:
    """An Arrow stream in base64, which holds every type that a table can have."""
    table = pa.Table.from_pandas(frame, preserve_index=False)
    # Arrow has one null, but an encoder takes None and NaN for two categories.
    with_nan = bytes(column.dtype == object and None not in column.tolist() for _, column in frame.items())
    table = table.replace_schema_metadata(table.schema.metadata | {_WITH_NAN: with_nan.hex()})
    with pa.ipc.new_stream(sink := io.BytesIO(), table.schema) as stream:
        stream.write_table(table)
    return b64encode(sink.getvalue()).decode()


def unpacked(frame: str | None, cells: pd.DataFrame, types: dict[str, str] | None) -> pd.DataFrame:
    """The `packed` frame. A file of the first release has none, and means `cells` as pandas reads them."""
    types = types or {}
    if frame is None:
        known = {name: kind for name, kind in types.items() if kind != "object"}
        text = io.StringIO(cells.to_csv(index=False))
        return pd.read_csv(text, dtype=known, low_memory=False, skip_blank_lines=False)
    try:
        table = pa.ipc.open_stream(b64decode(frame)).read_all()
        table.validate(full=True)
        rows, with_nan = table.to_pandas(), bytes.fromhex(table.schema.metadata[_WITH_NAN].decode())
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        raise UserError(f"The queries' cells are damaged ({error}). Use the original file.") from error
    for name, nan in zip(list(rows), with_nan, strict=True):
        if types.get(name) == "object":
            values = [cell if cell is not None or not nan else np.nan for cell in table[name].to_pylist()]
            rows[name] = pd.Series(values, dtype=object)
    return rows


def types_of(frame: pd.DataFrame) -> dict[str, str]:
    return {name: str(kind) for name, kind in frame.dtypes.items()}
