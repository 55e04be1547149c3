"""What a convex study is fitted on: the paper's Gaussians, a user's points, or any other source."""

import re
from dataclasses import dataclass, replace

import numpy as np

from ...arrays import Bools, Floats, Strings
from ...data.dataset import Source
from ...data.labels import class_warnings, index_labels, label_note
from ...data.sources import holds_table, read_source, source_paths
from ...data.tables import Table, TableSource, read_table
from ...data.tabular import read_tables
from ...errors import UserError, abridge
from ...seeds import generator
from ...study.convex import MOST_BUDGET, SIGMA_RANGE, ConvexData
from ...study.data import BUILT_IN
from .plane import Gaussians, quadrants
from .problem import Rows, Space

POINT_COLUMNS = ("x1", "x2", "label")
LARGEST_COORDINATE = 1e6
_FLAGS = {"1": True, "1.0": True, "true": True, "yes": True} | dict.fromkeys(
    ("0", "0.0", "false", "no", ""), False
)


@dataclass(frozen=True)
class Origin:
    source: Source
    plane: bool = False
    """Whether the source's inputs are N × 2 points."""
    flagged: Strings | None = None
    """The ids that a `forget` column marks, where there is one."""
    distribution: Gaussians | None = None
    """Where the points came from, if that is known."""


def read_origin(data: ConvexData, seed: int) -> Origin:
    if not data.source:
        labels, paper = np.repeat(np.arange(4), data.per_class), quadrants()
        points, ids = paper.points(labels, generator(seed, "points")), np.arange(len(labels)).astype(str)
        return Origin(Source("four Gaussians", points, labels, tuple("0123"), ids), True, None, paper)
    if data.source[0] not in BUILT_IN and all(map(holds_table, paths := source_paths(data))):
        table = read_tables(paths, data.model_copy(update={"label": data.label or "label"}))
        if _holds_points(table, data):
            return _points(table, data)
    return Origin(read_source(data))


def read_points(table: Table) -> Floats:
    """The columns `x1` and `x2`, N × 2."""
    points = np.column_stack([table.numbers("x1"), table.numbers("x2")])
    if (far := np.abs(points).max(axis=1) > LARGEST_COORDINATE).any():
        raise UserError(
            f"{table.where(far.argmax())}: a coordinate is beyond ±{LARGEST_COORDINATE:g}, and φ multiplies "
            "them. Scale the points to about unit size."
        )
    return points


def _holds_points(table: Table, data: ConvexData) -> bool:
    """With further columns it is a table like any other if the user named a label, or if one is an `x3`."""
    if not (table.has("x1") and table.has("x2")) or data.label_above is not None:
        return False
    others = _other_columns(table, data)
    if data.label is None:
        return not any(re.fullmatch(r"[xX]\d+", name) for name in others)
    return not others and data.label.casefold() == "label"


def _other_columns(table: Table, data: ConvexData) -> list[str]:
    known = {name.casefold() for name in (*POINT_COLUMNS, "forget", data.id or "", *data.drop)}
    return [name for name in table.columns if name.casefold() not in known]


def _points(table: Table, data: ConvexData) -> Origin:
    points, written = read_points(table), table.text("label")
    try:
        values = written.astype(float)
    except ValueError:
        values = written
    labels, classes = index_labels(values, f"The column 'label' of {table.name}")
    ids = np.arange(len(table)).astype(str)
    if data.id is not None:
        ids = table.text(data.id)
        table.refuse_repeats(table.distinct(data.id)[0], data.id)
    source = Source(table.name, points, labels, classes, ids)
    warnings = class_warnings(source)
    if others := _other_columns(table, data):
        warnings += (
            f"{table.name} is read as points x1, x2, leaving out {abridge(map(repr, others))}. Set "
            "data.label to use every column as an input, or name these in data.drop or data.id.",
        )
    source = replace(source, notes=(label_note(source), *table.notes), warnings=warnings)
    return Origin(source, True, ids[_flags(table)] if table.has("forget") else None)


def _flags(table: Table) -> Bools:
    cells = table.column("forget")
    flags = cells.str.casefold().str.replace(",", ".").map(_FLAGS)
    if flags.isna().any():
        row = flags.isna().to_numpy().argmax()
        raise UserError(f"{table.where(row)}: 'forget' is {cells.iloc[row][:40]!r}. Write 1 for D_u, else 0.")
    return np.asarray(flags, dtype=bool)


def read_queries(source: TableSource, space: Space, samples: Rows) -> tuple[Rows, float | None]:
    """The queries in the file's order, and its `sigma` if it has one. `samples` are what ids may name."""
    table = read_table(source, ("sample", "x1", "x2", "label"))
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
