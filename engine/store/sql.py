"""Connections that can reach one file and nothing else, and names and text made safe for SQL."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

_CONFIG: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "temp_directory": "",
}


@contextmanager
def interruptible() -> Iterator[None]:
    """DuckDB turns Ctrl-C into an error of its own; this turns it back."""
    try:
        yield
    except (RuntimeError, duckdb.InterruptException) as error:
        if "interrupt" in str(error).lower():
            raise KeyboardInterrupt from None
        raise


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def attach(path: Path, options: str) -> duckdb.DuckDBPyConnection:
    """A fresh in-memory connection with `path` attached as `results`, and external access off."""
    connection = duckdb.connect(":memory:", config=_CONFIG)
    try:
        text = "'" + str(path.absolute()).replace("'", "''") + "'"
        connection.execute(f"ATTACH {text} AS results (TYPE duckdb, {options})")
        connection.execute("USE results; SET enable_external_access = false; SET lock_configuration = true")
    except BaseException:
        connection.close()
        raise
    return connection
