"""The `margins` table: a row for each endpoint and probe, with a list over the models."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from ..arrays import Floats
from ..audit.cube import TRAINED, Cube, Endpoint
from ..audit.evidence import References
from .lists import lists, matrix
from .reader import Results

RETRAINED = Endpoint("retrained", 1.0)
"""An import's reference for forgetting. It is stored beside the cube, and is not audited."""
_REFERENCES = "reference_margins"


def margins_table(cube: Cube, retrained: Floats | None, decimals: int | None) -> pa.Table:
    return _table({**cube.responses, **({} if retrained is None else {RETRAINED: retrained})}, decimals)


def reference_tables(references: References | None, decimals: int | None) -> dict[str, pa.Table]:
    return {} if references is None else {_REFERENCES: _table(references.responses, decimals)}


def _table(endpoints: Mapping[Endpoint, Floats], decimals: int | None) -> pa.Table:
    """Margins rounded to `decimals` are stored as whole numbers, which DuckDB packs tightly."""
    scale = np.float32(10 ** (decimals or 0))
    return pa.concat_tables(
        pa.table(
            {
                "method": pa.repeat(endpoint.method, responses.shape[1]),
                "eta": pa.repeat(float(endpoint.eta), responses.shape[1]),
                "probe": np.arange(responses.shape[1], dtype=np.int32),
                "margins": lists(
                    responses.T if decimals is None else np.rint(responses.T * scale).astype(np.int64)
                ),
                "scale": np.full(responses.shape[1], scale),
            }
        )
        for endpoint, responses in endpoints.items()
    )


def stored_endpoints(results: Results) -> list[Endpoint]:
    return [Endpoint(**row) for row in results.arrow("SELECT DISTINCT method, eta FROM margins").to_pylist()]


def load_margins(
    results: Results, endpoint: Endpoint, wanted: str = "true", table: str = "margins"
) -> Floats:
    """M × the probes that meet the SQL condition `wanted`."""
    rows = results.arrow(
        f"SELECT probe, margins, scale FROM {table} WHERE method = ? AND eta = ? AND {wanted}", endpoint
    )
    margins = matrix(rows["margins"]).astype(np.float32, copy=False) / rows["scale"].to_numpy()[:, None]
    return np.ascontiguousarray(margins[rows["probe"].to_numpy().argsort()].T)


def load_retrained(results: Results) -> Floats | None:
    return load_margins(results, RETRAINED) if RETRAINED in stored_endpoints(results) else None


def load_references(results: Results, method: str) -> dict[float, Floats] | None:
    """By η, from 0 up: the reference models × the cube's probes that are not retained, which come first."""
    if _REFERENCES not in results.columns:
        return None
    rows = results.arrow(
        f"SELECT DISTINCT method, eta FROM {_REFERENCES} WHERE method = ? ORDER BY eta", [method]
    )
    endpoints = [TRAINED, *(Endpoint(**row) for row in rows.to_pylist())]
    return {endpoint.eta: load_margins(results, endpoint, table=_REFERENCES) for endpoint in endpoints}
