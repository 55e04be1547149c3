"""How much input is accepted. Each limit is checked before the memory is taken."""

from ..errors import UserError

ROWS = 5_000_000
"""Samples in a data set."""
COLUMNS = 20_000
CLASSES = 1_000
MODELS = 65_536
"""In an import."""
CELLS = 250_000_000
"""Rows × columns of any table."""
OBJECT_CELLS = 50_000_000
"""Of a workbook or a JSON file, whose every cell passes through a Python object."""
BYTES = 4 * 2**30
"""A file once unpacked, and a data set once encoded."""


def check_bytes(size: int, what: str) -> None:
    if size > BYTES:
        raise UserError(
            f"{what} takes more than the limit of {BYTES / 2**30:g} GiB. Use fewer samples or columns."
        )


def check_table(rows: int, columns: int, most_rows: int, what: str) -> None:
    check_count(columns, COLUMNS, "columns", what)
    check_count(rows, most_rows, "rows", what)
    check_count(rows * columns, CELLS, "cells", what)


def check_count(count: int, limit: int, things: str, what: str) -> None:
    if count > limit:
        raise UserError(f"{what} has {count:,} {things}; the limit is {limit:,}. Use a part of it.")
