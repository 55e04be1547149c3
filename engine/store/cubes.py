"""A response cube and its query sets, as tables and back."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from ..arrays import Floats, Ints
from ..audit.cube import TRAINED, Cube, Endpoint, Probes, Secrets
from ..audit.protocols import Orders, Plan
from ..errors import UserError
from .guide import guide_tables, load_guide
from .lists import lists, matrix
from .margins import load_margins, load_skipping, stored_endpoints
from .reader import Results
from .writer import Table

VIEWS = {
    "membership": """
        SELECT unnest(range(len(member)))::INTEGER AS model, sample, unnest(member) AS member FROM secrets""",
    "responses": """
        SELECT method, eta, unnest(range(len(margins)))::INTEGER AS model, sample,
               unnest(margins)::FLOAT / scale AS response
        FROM margins JOIN samples USING (probe)""",
    "transcripts": """
        SELECT protocol, repeat, position, margins.method, margins.eta,
               unnest(range(len(margins)))::INTEGER AS model, sample,
               unnest(margins)::FLOAT / scale AS response
        FROM queries JOIN margins USING (probe)
        WHERE queries.method IS NULL
           OR (margins.method = queries.method AND margins.eta IN (queries.eta, 1))
           OR (margins.eta = 0 AND queries.eta = 0)""",
}
_PREVIEWS = {"label": pa.string(), "row": pa.string(), "image": pa.binary()}


def cube_tables(cube: Cube, previews: pd.DataFrame | None, plans: Sequence[Plan]) -> dict[str, Table]:
    """All but `margins`."""
    secrets = cube.secrets
    count = len(secrets.ids)
    neighbours = np.empty((count, 0)) if secrets.neighbours is None else secrets.neighbours
    return {
        "samples": _samples(cube, previews),
        "secrets": pa.table(
            {
                "secret": np.arange(count, dtype=np.int32),
                "sample": secrets.ids,
                "probe": pa.array(secrets.probe.astype(np.int32), mask=secrets.probe < 0),
                "tracked": np.isin(np.arange(count), secrets.tracked),
                "member": lists(cube.member.T),
                "neighbours": lists(neighbours.astype(np.int32)),
            }
        ),
        "queries": _queries(cube, plans),
        **guide_tables(cube),
    }


def cube_facts(cube: Cube) -> dict[str, object]:
    return {
        "models": cube.models,
        "block": cube.block,
        "secrets": len(cube.secrets.ids),
        "secret_kind": cube.secrets.kind,
        "tracked": len(cube.secrets.tracked),
        "population": cube.population,
        "methods": list(cube.methods),
        "etas": list(cube.etas),
        "validation": len(cube.probes.having("validation")),
        "forget": len(cube.probes.having("forget")),
        "task": cube.task.stored(),
    }


def load_cube(results: Results, method: str | None = None, secret: str | None = None) -> Cube:
    """The stored cube: of one method if given, and if one secret is, of only the probes that bear on it."""
    if not results.kind.estimated:
        raise UserError(
            f"The study {results.name!r} is of kind {results.record.kind!r} and holds no surrogates' "
            "responses. Make one that does with `unlearn-audit run quick` or `unlearn-audit import`."
        )
    facts = results.record.facts
    rows = results.arrow("FROM secrets WHERE $1::VARCHAR IS NULL OR sample = $1 ORDER BY secret", [secret])
    if not len(rows):
        raise UserError(f"The study {results.name!r} has no secret {secret!r}. `samples` lists its ids.")
    own = rows["probe"].fill_null(-1).to_numpy()
    wanted = (
        "probe IS NOT NULL"
        if secret is None
        else (
            f"probe IN (SELECT probe FROM samples WHERE role != 'retained' OR probe = {int(own[0])} "
            "UNION SELECT probe FROM queries)"
        )
    )
    probes = results.query(f"SELECT probe, sample, role FROM samples WHERE {wanted} ORDER BY probe")
    kept = probes["probe"].to_numpy()
    neighbours = matrix(rows["neighbours"])
    return Cube(
        responses=_responses(results, wanted, method),
        probes=Probes(probes["sample"].to_numpy(str), probes["role"].to_numpy(str)),
        member=np.ascontiguousarray(matrix(rows["member"]).T),
        secrets=Secrets(
            ids=np.array(rows["sample"].to_pylist()),
            probe=np.where(own < 0, -1, np.searchsorted(kept, own)),
            tracked=np.flatnonzero(rows["tracked"].to_numpy() | (secret is not None)),
            kind=facts.secret_kind,
            neighbours=np.searchsorted(kept, neighbours) if neighbours.size else None,
        ),
        etas=tuple(facts.etas),
        block=facts.block,
        population=facts.population,
        guide=load_guide(results, None if secret is None else rows["secret"][0].as_py()),
        task=results.record.task,
        skipping=load_skipping(results, method, wanted) if secret is None else {},
        score_only=results.record.settings.defence.score_only,
    )


def load_orders(results: Results, cube: Cube) -> Orders:
    """The stored query sets, as indices into the probes of a cube from `load_cube`."""
    stored = results.query(
        "SELECT protocol, repeat, any_value(sample) AS sample FROM queries "
        "GROUP BY protocol, repeat, position ORDER BY protocol, repeat, position"
    )
    index = pd.Index(cube.probes.ids)
    orders: dict[str, Ints] = {}
    for protocol in results.record.facts.protocols:
        rows = stored[stored["protocol"] == protocol]
        orders[protocol] = index.get_indexer(rows["sample"]).reshape(max(rows["repeat"].nunique(), 1), -1)
    return orders


def _responses(results: Results, wanted: str, method: str | None) -> dict[Endpoint, Floats]:
    methods = [TRAINED.method, *(results.record.facts.methods if method is None else [method])]
    stored = stored_endpoints(results)
    order = sorted(
        (each for each in stored if each.method in methods),
        key=lambda each: (methods.index(each.method), each.eta),
    )
    return {endpoint: load_margins(results, endpoint, wanted) for endpoint in order}


def _samples(cube: Cube, previews: pd.DataFrame | None) -> pa.Table:
    """A row a probe, then one for each secret that is no probe."""
    others = cube.secrets.ids[~pd.Index(cube.secrets.ids).isin(cube.probes.ids)]
    ids = np.concatenate([cube.probes.ids, others])
    probe = np.arange(len(ids), dtype=np.int32)
    role = "retained" if cube.secrets.kind == "sample" else cube.secrets.kind
    shown = (
        pd.DataFrame(index=ids)
        if previews is None
        else previews.drop_duplicates("sample").set_index("sample")
    )
    shown = shown.reindex(ids)
    return pa.table(
        {
            "sample": ids,
            "probe": pa.array(probe, mask=probe >= len(cube.probes.ids)),
            "role": np.concatenate([cube.probes.roles, np.full(len(others), role)]),
        }
        | {
            name: pa.array(shown[name], kind, from_pandas=True) if name in shown else pa.nulls(len(ids), kind)
            for name, kind in _PREVIEWS.items()
        }
    )


def _queries(cube: Cube, plans: Sequence[Plan]) -> pa.Table:
    """The shared queries. Only those chosen for one method and η name it."""
    rows = {}
    for plan in plans:
        owner = (plan.method, plan.etas[0]) if plan.queries.choose else (None, None)
        for (repeat, column), probe in np.ndenumerate(plan.queries.shared):
            position = plan.queries.own.shape[1] + column + 1
            rows[plan.protocol, *owner, repeat, position] = int(probe), str(cube.probes.ids[probe])
    schema = pa.schema(
        {"protocol": pa.string(), "method": pa.string(), "eta": pa.float64()}
        | {"repeat": pa.int32(), "position": pa.int32(), "probe": pa.int32(), "sample": pa.string()}
    )
    return pa.Table.from_pylist(
        [dict(zip(schema.names, k + v, strict=True)) for k, v in rows.items()], schema
    )
