"""The pictures and rows that a results file keeps of its samples."""

from collections.abc import Sequence

import pandas as pd

from .reader import Results
from .sql import identifier

_COLUMNS = ("role", "label", "row", "image")


def load_previews(results: Results, ids: Sequence[str]) -> pd.DataFrame:
    """`role`, `label`, `row` (JSON) and `image` (PNG), indexed by `ids`; None where the file has none."""
    stored = ", ".join(
        identifier(name) for name in ("sample", *_COLUMNS) if name in results.columns["samples"]
    )
    rows = results.query(
        f"SELECT {stored} FROM samples WHERE sample IN (SELECT unnest(?::VARCHAR[]))", [list(ids)]
    )
    rows = rows.drop_duplicates("sample").set_index("sample").reindex(index=ids, columns=_COLUMNS)
    return rows.astype(object).where(rows.notna(), None)


def picture_bytes(results: Results) -> int:
    """The size of a typical picture; 0 if the file keeps none."""
    if "image" not in results.columns["samples"]:
        return 0
    sizes = results.query("SELECT octet_length(image) AS size FROM samples WHERE image IS NOT NULL LIMIT 9")
    return int(sizes["size"].median()) if len(sizes) else 0
