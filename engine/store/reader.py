"""An open results file."""

import json
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import duckdb
import pandas as pd
import pyarrow as pa

from ..data.messages import unpack_private
from ..errors import UserError, suggest
from .kinds import KINDS, Kind
from .record import FORMAT_VERSION, JSON_FIELDS, StudyRecord
from .sql import attach, identifier, interruptible

_MAGIC = slice(8, 12), b"DUCK"
_HEADER_BYTES = 3 * 4096


class Results:
    """Read-only, and safe to share between threads. It keeps showing the file as it was when opened."""

    def __init__(self, path: Path) -> None:
        self.path, self.name = path, path.stem
        self._lock = threading.Lock()
        self._remembered: dict[tuple[str, ...], pd.DataFrame] = {}
        self._check_magic()
        length = self._length()
        try:
            self._connection = attach(path, "READ_ONLY")
        except duckdb.Error as error:
            raise self._damaged(error) from error
        try:
            self._check_length(length)
            self.record = self._record()
        except UserError:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    @property
    def kind(self) -> Kind:
        if self.record.kind not in KINDS:
            raise UserError(
                f"The study {self.name!r} is of a kind that this release does not know, "
                f"{self.record.kind!r}. Upgrade unlearn-audit to read it."
            )
        return KINDS[self.record.kind]

    def arrow(self, query: str, parameters: Sequence[Any] = ()) -> pa.Table:
        try:
            with self._lock:
                cursor = self._connection.cursor()
            with interruptible(), cursor:
                cursor.execute("USE results")
                return cursor.sql(query, params=list(parameters)).to_arrow_table()
        except (duckdb.IOException, duckdb.SerializationException, duckdb.FatalException) as error:
            raise self._damaged(error) from error

    def query(self, query: str, parameters: Sequence[Any] = ()) -> pd.DataFrame:
        return self.arrow(query, parameters).to_pandas()

    def table(self, name: str, columns: Sequence[str] | None = None, **equal: object) -> pd.DataFrame:
        """The rows whose columns have the given values, in stored order. A None is no condition."""
        self._require(name)
        given = {column: value for column, value in equal.items() if value is not None}
        where = " AND ".join(f"{identifier(column)} = ?" for column in given) or "true"
        wanted = ", ".join(map(identifier, columns)) if columns else "*"
        return self.query(f"SELECT {wanted} FROM {identifier(name)} WHERE {where}", list(given.values()))

    @contextmanager
    def batches(self, name: str) -> Iterator[pa.RecordBatchReader]:
        """A whole table in pieces: the views that unnest the cube may not fit in memory."""
        self._require(name)
        with self._lock:
            cursor = self._connection.cursor()
        with interruptible(), cursor:
            cursor.execute("USE results")
            yield pa.RecordBatchReader.from_stream(cursor.sql(f"FROM {identifier(name)}"))

    def remembered(self, name: str, *columns: str) -> pd.DataFrame:
        """Whole columns of a table, read once. Do not change the frame."""
        if (name, *columns) not in self._remembered:
            self._remembered[name, *columns] = self.table(name, columns)
        return self._remembered[name, *columns]

    @cached_property
    def columns(self) -> dict[str, tuple[str, ...]]:
        """The columns of each table and view."""
        found = self.arrow(
            "SELECT table_name, list(column_name ORDER BY column_index) AS names FROM duckdb_columns() "
            "WHERE database_name = 'results' GROUP BY ALL ORDER BY 1"
        )
        return {row["table_name"]: tuple(row["names"]) for row in found.to_pylist()}

    def _require(self, name: str) -> None:
        if name not in self.columns:
            raise UserError(f"The study {self.name!r} has no table {name!r}. {suggest(name, self.columns)}")

    def _check_magic(self) -> None:
        try:
            with self.path.open("rb") as file:
                start = file.read(_MAGIC[0].stop)
        except OSError as error:
            raise UserError(
                f"Could not read {self.path}: {error.strerror}. Check that it is there, and its permissions."
            ) from error
        if len(start) < _MAGIC[0].stop:
            raise self._damaged("it is empty")
        if start[_MAGIC[0]] != _MAGIC[1]:
            raise self._foreign("it is not a DuckDB database")

    def _length(self) -> int:
        try:
            return self.path.stat().st_size
        except OSError:
            return 0

    def _check_length(self, before: int) -> None:
        """The file may have been removed or replaced while it opened, so either length will do."""
        sizes = self.query("FROM pragma_database_size() WHERE database_name = 'results'").iloc[0]
        if max(before, self._length()) < _HEADER_BYTES + sizes["total_blocks"] * sizes["block_size"]:
            raise self._damaged("it is shorter than its header says")

    def _record(self) -> StudyRecord:
        if "format_version" not in self.columns.get("study", ()):
            raise self._foreign("it has no `study` table")
        try:
            (row,) = self.arrow("FROM study").to_pylist()
            if row["format_version"] > FORMAT_VERSION:
                raise UserError(
                    f"{self.path.name} has a newer format (version {row['format_version']}; "
                    "this release reads "
                    f"up to {FORMAT_VERSION}). Upgrade unlearn-audit to open it."
                )
            row |= {field: json.loads(row[field]) for field in JSON_FIELDS}
            row |= unpack_private(row["warnings"], row["notes"], row.get("private"))
            return StudyRecord.model_validate(row)
        except (ValueError, KeyError, TypeError, duckdb.Error) as error:
            raise self._foreign("its `study` table is not ours") from error

    def _damaged(self, cause: object) -> UserError:
        return UserError(
            f"{self.path.name} is truncated or damaged ({str(cause).splitlines()[0]}). Copy it again, or "
            "publish it again from its work folder with `unlearn-audit audit`."
        )

    def _foreign(self, cause: str) -> UserError:
        return UserError(
            f"{self.path.name} is not a results file of unlearn-audit: {cause}. "
            "Move it out of the results folder."
        )
