"""A convex study's fixed queries: the table that `audit.queries` names."""

import numpy as np

from ...data.tables import Table, read_table
from ...errors import UserError
from ...study.convex import MOST_BUDGET, SIGMA_RANGE
from .problem import Rows, Space
from .sources import read_points


def read_queries(path: str, space: Space, samples: Rows) -> tuple[Rows, float | None]:
    """The queries in the file's order, and its `sigma` if it has one. `samples` are what ids may name."""
    table = read_table(path, ("sample", "x1", "x2", "label"))
    if len(table) > MOST_BUDGET:
        raise UserError(
            f"{table.name} has {len(table):,} queries, and a study takes {MOST_BUDGET:,}. Shorten it."
        )
    if space.plane and (table.has("x1") or not table.has("sample")):
        labels = table.positions("label", np.array(space.classes), what="a class of the data", repeats=True)
        queries = Rows(np.char.add("query-", np.arange(len(table)).astype(str)), read_points(table), labels)
    else:
        queries = samples[table.positions("sample", samples.ids, what="a sample of the data", repeats=True)]
    return queries, _sigma(table) if table.has("sigma") else None


def _sigma(table: Table) -> float:
    sigmas = table.numbers("sigma")
    wrong = (sigmas != sigmas[0]) | (sigmas < SIGMA_RANGE[0]) | (sigmas > SIGMA_RANGE[1])
    if wrong.any():
        raise UserError(
            f"{table.where(wrong.argmax())}: 'sigma' is {sigmas[wrong.argmax()]:g}. All queries share one "
            f"noise level: give each the same, from {SIGMA_RANGE[0]:g} to {SIGMA_RANGE[1]:g}, or delete the "
            "column."
        )
    return float(sigmas[0])
