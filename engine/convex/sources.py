"""What a convex study is fitted on: the paper's Gaussians, a user's points, or any other source."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Bools, Floats, Strings
from ..data.dataset import Source
from ..data.labels import class_note, class_warnings, index_labels
from ..data.sources import holds_table, read_source, source_paths
from ..data.tables import Table
from ..data.tabular import read_tables
from ..errors import UserError
from ..seeds import generator
from ..study.convex import ConvexData
from ..study.data import BUILT_IN
from .plane import Gaussians, quadrants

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
    """A table that the user gave a label for is points only if that is all there is to it."""
    if not (table.has("x1") and table.has("x2")):
        return False
    known = {name.casefold() for name in (*POINT_COLUMNS, "forget", data.id or "", *data.drop)}
    others = [name for name in table.columns if name.casefold() not in known]
    if data.label is None and others and table.has("label"):
        raise UserError(
            f"{table.name} has the columns of points, x1, x2 and label, but also {others[0]!r}. Name it in "
            "data.drop or data.id to use the points, or set data.label to use every column as an input."
        )
    return not others and (data.label or "label").casefold() == "label" and data.label_above is None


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
    source = replace(source, notes=(class_note(source), *table.notes), warnings=class_warnings(source))
    return Origin(source, True, ids[_flags(table)] if table.has("forget") else None)


def _flags(table: Table) -> Bools:
    cells = table.column("forget")
    flags = cells.str.casefold().str.replace(",", ".").map(_FLAGS)
    if flags.isna().any():
        row = flags.isna().to_numpy().argmax()
        raise UserError(f"{table.where(row)}: 'forget' is {cells.iloc[row][:40]!r}. Write 1 for D_u, else 0.")
    return np.asarray(flags, dtype=bool)
