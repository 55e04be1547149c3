"""The `margins` table: a row for each endpoint and probe, with a list over the models."""

import numpy as np
import pyarrow as pa

from ..arrays import Floats
from ..audit.cube import Cube, Endpoint
from .lists import lists, matrix
from .reader import Results

RETRAINED = Endpoint("retrained", 1.0)
"""An import's reference for forgetting. It is stored beside the cube, and is not audited."""


def margins_table(cube: Cube, retrained: Floats | None, decimals: int | None) -> pa.Table:
    """Margins rounded to `decimals` are stored as whole numbers, which DuckDB packs tightly."""
    scale = np.float32(10 ** (decimals or 0))
    endpoints = {**cube.responses, **({} if retrained is None else {RETRAINED: retrained})}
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


def load_margins(results: Results, endpoint: Endpoint, wanted: str = "true") -> Floats:
    """M × the probes that meet the SQL condition `wanted`."""
    rows = results.arrow(
        f"SELECT probe, margins, scale FROM margins WHERE method = ? AND eta = ? AND {wanted}", endpoint
    )
    margins = matrix(rows["margins"]).astype(np.float32, copy=False) / rows["scale"].to_numpy()[:, None]
    return np.ascontiguousarray(margins[rows["probe"].to_numpy().argsort()].T)


def load_retrained(results: Results) -> Floats | None:
    return load_margins(results, RETRAINED) if RETRAINED in stored_endpoints(results) else None
