"""A Parquet file as columns of text, so that it is typed by the same rules as a CSV."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ..errors import UserError, abridge
from . import limits
from .delimited import Grid


def read_parquet(content: bytes, file: str, most_rows: int) -> Grid:
    try:
        table = _read(content, file, most_rows)
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"{file} is not a readable Parquet file ({error}). Save it again.") from error
    names, columns, skipped = [], [], []
    for name, column in zip(table.column_names, table.columns, strict=True):
        try:
            columns.append(pc.utf8_trim_whitespace(column.cast(pa.large_string()).fill_null("")))
            names.append(name.strip())
        except pa.ArrowException:
            skipped.append(name)
    if not names:
        raise UserError(f"{file} has no column of numbers or text. Save it with one value in each cell.")
    left_out = f"; left out, as neither numbers nor text: {abridge(skipped)}" if skipped else ""
    return Grid(names, columns, np.arange(len(table)) + 1, "", f"Parquet{left_out}")


def _read(content: bytes, file: str, most_rows: int) -> pa.Table:
    about = pq.read_metadata(pa.BufferReader(content))
    limits.check_count(about.num_rows, most_rows, "rows", file)
    limits.check_count(about.num_columns, limits.COLUMNS, "columns", file)
    limits.check_count(about.num_rows * about.num_columns, limits.CELLS, "cells", file)
    size = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
    limits.check_bytes(size, f"{file}, unpacked,")
    # Text stays in dictionaries until it is measured: one long value in every row takes no room in the file.
    parquet = pq.ParquetFile(pa.BufferReader(content), read_dictionary=range(about.num_columns))
    table = parquet.read(
        [name for name in parquet.schema_arrow.names if not name.startswith("__index_level_")]
    )
    chunks = (
        chunk for column in table.columns if pa.types.is_dictionary(column.type) for chunk in column.chunks
    )
    size = sum(
        pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0 for chunk in chunks
    )
    limits.check_bytes(size, f"{file}, unpacked,")
    return table
