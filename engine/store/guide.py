"""The `guide` table: a row for each secret and unvaried sample, with its effects as float16 bytes."""

import numpy as np
import pyarrow as pa

from ..audit.cube import Cube
from ..audit.guide import Guide
from .reader import Results

_ROWS = 16_384


def guide_tables(cube: Cube) -> dict[str, pa.Table]:
    if (guide := cube.guide) is None:
        return {}
    count, effects = len(guide.own), np.ascontiguousarray(guide.shared, "<f2")
    offsets = np.arange(count + 1, dtype=np.int64) * effects.shape[1] * effects.itemsize
    columns = {
        "row": np.arange(count, dtype=np.int32),
        "sample": np.concatenate([cube.secrets.ids, guide.unvaried]),
        "effects": pa.Array.from_buffers(
            pa.large_binary(), count, [None, *map(pa.py_buffer, (offsets, effects))]
        ),
        "scale": guide.scale,
        "own": pa.array(guide.own, from_pandas=True),
        "from_pilots": np.full(count, guide.from_pilots),
    }
    return {"guide": pa.table(columns)}


def load_guide(results: Results, secret: int | None = None) -> Guide | None:
    """The whole guide, a piece at a time, or the row of one secret."""
    if "guide" not in results.columns:
        return None
    rows = results.query(
        "SELECT * EXCLUDE (effects) FROM guide WHERE $1::INTEGER IS NULL OR row = $1 ORDER BY row",
        [secret],
    )
    (size,) = results.arrow("SELECT octet_length(effects) AS size FROM guide LIMIT 1")["size"].to_pylist()
    shared, first = np.empty((len(rows), size // 2), np.float16), secret or 0
    for start in range(0, len(rows), _ROWS):
        part = shared[start : start + _ROWS]
        found = results.arrow(
            "SELECT effects FROM guide WHERE row >= ? AND row < ? ORDER BY row",
            [first + start, first + start + len(part)],
        )
        part[:] = np.frombuffer(b"".join(found["effects"].to_pylist()), "<f2").reshape(part.shape)
    unvaried = rows.loc[rows["row"] >= results.record.facts.secrets, "sample"].to_numpy(str)
    scale, own = (rows[name].to_numpy(np.float32) for name in ("scale", "own"))
    return Guide(shared, scale, own, unvaried, bool(rows["from_pilots"].all()))
