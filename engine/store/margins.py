"""The `margins` table: a row for each endpoint and probe, with a list over the models."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from ..arrays import Floats
from ..audit.cube import TRAINED, Cube, Endpoint
from ..audit.evidence import References
from ..study.unlearning import COVERED
from .lists import lists, matrix
from .reader import Results

RETRAINED = Endpoint("retrained", 1.0)
"""An import's reference for forgetting. It is stored beside the cube, and is not audited."""
_REFERENCES = "reference_margins"
_SKIPPING = {False: "skipping_margins", True: "reference_skipping_margins"}


def margin_tables(
    cube: Cube, retrained: Floats | None, references: References | None, decimals: int | None
) -> dict[str, pa.Table]:
    tables = {"margins": {**cube.responses, **({} if retrained is None else {RETRAINED: retrained})}}
    tables[_SKIPPING[False]] = {Endpoint(method, COVERED): each for method, each in cube.skipping.items()}
    if references:
        tables[_REFERENCES] = dict(references.responses)
        tables[_SKIPPING[True]] = {Endpoint(key, COVERED): each for key, each in references.skipping.items()}
    return {name: _table(endpoints, decimals) for name, endpoints in tables.items() if endpoints}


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


def load_skipping(
    results: Results, method: str | None, wanted: str = "true", references: bool = False
) -> dict[str, Floats]:
    """By method; of only `method`, if one is given."""
    if (table := _SKIPPING[references]) not in results.columns:
        return {}
    stored = results.query(f"SELECT DISTINCT method FROM {table}")["method"]
    return {
        each: load_margins(results, Endpoint(each, COVERED), wanted, table)
        for each in stored
        if method in (None, each)
    }


def load_references(results: Results, method: str) -> dict[float, Floats] | None:
    """By η, from 0 up: the reference models × the cube's probes that are not retained, which come first."""
    if _REFERENCES not in results.columns:
        return None
    rows = results.arrow(
        f"SELECT DISTINCT method, eta FROM {_REFERENCES} WHERE method = ? ORDER BY eta", [method]
    )
    endpoints = [TRAINED, *(Endpoint(**row) for row in rows.to_pylist())]
    return {endpoint.eta: load_margins(results, endpoint, table=_REFERENCES) for endpoint in endpoints}
