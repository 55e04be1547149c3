"""A finished study as an import file, and its tables as CSV or Parquet."""

import base64
import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from ..audit.auditors.choice import PAPERS
from ..audit.comparison.attacks import REFERENCE
from ..audit.cube import TRAINED
from ..errors import UserError, suggest
from ..files import atomic
from ..spreadsheet import to_csv
from ..store.cubes import load_cube
from ..store.margins import load_retrained
from ..store.reader import Results
from .guide import guide_arrays
from .responses import task_arrays


def export_arrays(results: Results, method: str | None, out: Path) -> list[str]:
    """Write one method's import file, and return what the user should know about it."""
    methods = results.record.facts.methods
    if method is not None and methods and method not in methods:
        raise UserError(f"The study {results.name!r} has no method {method!r}. {suggest(method, methods)}")
    notes = []
    if method is None and len(methods) > 1:
        notes.append(f"Using method {methods[0]}; an import file holds one, and --method names another.")
    arrays = _arrays(results, method or next(iter(methods), None))
    with atomic(out) as partial, partial.open("wb") as file:
        np.savez_compressed(file, **arrays)  # type: ignore[arg-type]
    if results.record.settings.audit.queries:
        notes.append(
            "The study used a fixed list of queries. To repeat it, import with --set audit.queries=FILE."
        )
    return notes


def export_table(results: Results, name: str, out: Path) -> int:
    """Write a table as `out`'s suffix says, a piece at a time, and return its number of rows."""
    count = 0
    with results.batches(name) as batches, atomic(out) as partial:
        if out.suffix.lower() == ".parquet":
            with pq.ParquetWriter(partial, batches.schema, compression="zstd") as writer:
                for batch in batches:
                    writer.write_batch(batch)
                    count += len(batch)
            return count
        with partial.open("w", encoding="utf-8", newline="") as file:
            header = to_csv(pd.DataFrame(columns=batches.schema.names))
            file.write(header)
            for batch in batches:
                frame = pd.DataFrame(dict(zip(batch.schema.names, map(_flat, batch.columns), strict=True)))
                file.write(to_csv(frame).removeprefix(header))
                count += len(batch)
    return count


def _arrays(results: Results, method: str | None) -> dict[str, NDArray[Any]]:
    cube = load_cube(results, method)
    (method,), secrets = cube.methods, cube.secrets
    compared = method != REFERENCE and REFERENCE in results.record.facts.methods
    settings = results.record.settings.given
    audit = {f"audit.{key}": value for key, value in settings["audit"].items() if key != "queries"}
    if "fixed" in audit["audit.protocols"]:
        del audit["audit.protocols"]
    given = {"seed": settings["seed"], "audit.auditor": PAPERS, **audit}
    labels = (
        results.table("samples", ["sample", "label"]).set_index("sample")["label"].reindex(cube.probes.ids)
    )
    arrays: dict[str, Any] = {
        "honest": cube.at(method, 1),
        "member": cube.member.astype(np.uint8),
        "eta": cube.etas or None,
        "dishonest": _endpoints(cube.etas, [cube.at(method, eta) for eta in cube.etas]),
        "original": cube.responses.get(TRAINED),
        "skipping": cube.skipping.get(method),
        "retrained": load_cube(results, REFERENCE).at(REFERENCE, 1) if compared else load_retrained(results),
        "sample_id": cube.probes.ids,
        "role": cube.probes.roles,
        "label": labels.fillna("").tolist() if labels.notna().any() else None,
        "secret_id": secrets.ids,
        "method": method,
        "secret_kind": secrets.kind,
        "secret_probe": secrets.probe,
        "tracked": secrets.tracked,
        "neighbours": secrets.neighbours,
        **guide_arrays(cube),
        **task_arrays(cube.task),
        "block": cube.block,
        "population": cube.population,
        "train_size": results.record.facts.train_size,
        "settings": [f"{key}={json.dumps(value)}" for key, value in given.items() if value is not None],
    }
    return {name: np.asarray(value) for name, value in arrays.items() if value is not None}


def _endpoints(etas: tuple[float, ...], responses: list[NDArray[Any]]) -> NDArray[Any] | None:
    """On the probes that all of them answer: η = 1, if it is audited, answers more than the others."""
    if not etas:
        return None
    width = min(margins.shape[1] for margins in responses)
    return np.stack([margins[:, :width] for margins in responses])


def _flat(column: pa.Array) -> pd.Series:
    """CSV has neither lists nor bytes, so they become JSON and Base64."""
    if pa.types.is_nested(column.type):
        return pd.Series(column.to_pylist(), dtype=object).map(json.dumps, na_action="ignore")
    if pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type):
        return column.to_pandas().map(lambda data: base64.b64encode(data).decode(), na_action="ignore")
    return column.to_pandas(types_mapper={pa.int32(): pd.Int64Dtype(), pa.int64(): pd.Int64Dtype()}.get)
