"""Write a results file, whole or not at all."""

import errno
import json
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import TypeAlias

import duckdb
import pandas as pd
import pyarrow as pa

from ..data.messages import NOT_STORED, pack_private, without_private, without_private_settings
from ..files import atomic
from .record import JSON_FIELDS, StoredSettings, StudyRecord
from .sql import attach, identifier, interruptible

Table: TypeAlias = pd.DataFrame | pa.Table


def write_results(
    path: Path, record: StudyRecord, tables: Mapping[str, Table], views: Mapping[str, str] | None = None
) -> None:
    """Each frame becomes a table with its own column types, and NaN becomes NULL."""
    if not record.settings.previews:
        record = _public(record)
    row = record.model_dump(mode="json") | {"private": pack_private(record.warnings + record.notes)}
    row |= {field: json.dumps(row[field], ensure_ascii=False) for field in JSON_FIELDS}
    with interruptible(), atomic(path) as partial:
        try:
            with closing(attach(partial, "STORAGE_VERSION 'v1.4.0', BLOCK_SIZE 65536")) as connection:
                for name, table in {"study": pd.DataFrame([row]), **tables}.items():
                    _create(connection, name, table)
                for name, query in (views or {}).items():
                    connection.execute(f"CREATE VIEW {identifier(name)} AS {query}")
                connection.execute("CHECKPOINT results")
        except (duckdb.IOException, duckdb.FatalException, duckdb.TransactionException) as error:
            raise OSError(errno.EIO, str(error).splitlines()[0]) from error


def _public(record: StudyRecord) -> StudyRecord:
    """The record without any cell of the user's data."""
    public = {
        "warnings": without_private(record.warnings),
        "notes": without_private(record.notes),
        "settings": StoredSettings(without_private_settings(record.settings.root)),
        "facts": record.facts.model_copy(update={"value": NOT_STORED} if record.facts.value else {}),
    }
    return record.model_copy(update=public)


def _create(connection: duckdb.DuckDBPyConnection, name: str, table: Table) -> None:
    incoming = table if isinstance(table, pa.Table) else pa.Table.from_pandas(table, preserve_index=False)
    connection.register("incoming", incoming)
    columns = ", ".join(
        f"{identifier(field.name)}::VARCHAR AS {identifier(field.name)}"
        if pa.types.is_null(field.type) or pa.types.is_dictionary(field.type)
        else identifier(field.name)
        for field in incoming.schema
    )
    connection.execute(f"CREATE TABLE {identifier(name)} AS SELECT {columns} FROM incoming")
    connection.unregister("incoming")
