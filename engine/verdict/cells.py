"""Cells as a deployed model takes them, kept exactly in a plan or a canary folder."""

import io
import json
from base64 import b64decode, b64encode

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import UserError

_MORE = b"unlearn-audit"
"""The entry of Arrow's metadata for what Arrow itself would lose."""


def packed(frame: pd.DataFrame) -> str:
    """An Arrow stream in base64, which holds every type that a table can have."""
    # Arrow has one null, but an encoder takes None and NaN for two categories.
    with_none = [name for name, cells in frame.items() if any(cell is None for cell in cells.astype(object))]
    # Nor can it read back categories of intervals, as `pandas.cut` makes.
    kinds = {name: cells.cat for name, cells in frame.select_dtypes("category").items()}
    bands = {name: kind for name, kind in kinds.items() if isinstance(kind.categories, pd.IntervalIndex)}
    table = pa.Table.from_pandas(
        frame.assign(**{name: bands[name].codes for name in bands}), preserve_index=False
    )
    more = {
        "with_none": with_none,
        "bands": {
            name: (packed(kind.categories.to_frame(name=name)), kind.ordered) for name, kind in bands.items()
        },
    }
    table = table.replace_schema_metadata(table.schema.metadata | {_MORE: json.dumps(more)})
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
        rows, more = table.to_pandas(), json.loads(table.schema.metadata[_MORE])
        for name, (bands, ordered) in more["bands"].items():
            rows[name] = pd.Categorical.from_codes(
                rows[name], unpacked(bands, cells, None)[name].array, ordered
            )
        for name in (name for name, kind in types.items() if kind == "object"):
            missing = None if name in more["with_none"] else np.nan
            rows[name] = pd.Series(
                [missing if cell is None else cell for cell in table[name].to_pylist()], dtype=object
            )
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError) as error:
        raise UserError(f"The queries' cells are damaged ({error}). Use the original file.") from error
    return rows


def types_of(frame: pd.DataFrame) -> dict[str, str]:
    return {name: str(kind) for name, kind in frame.dtypes.items()}
