"""The sensitive column: its values, and hiding or setting it in the model's inputs."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Bools, Floats, Ints
from ...data.columns import find_column, rows_having
from ...data.dataset import Dataset, Source
from ...errors import UserError
from ...study.attribute import AttributeSettings

MOST_VALUES = 100


@dataclass(frozen=True)
class Sensitive:
    name: str
    codes: Ints
    """Each row's value, as an index of the V distinct ones."""
    target: int
    """The index of t*."""
    proxies: tuple[str, ...] = ()
    """Other columns that determine it. They are hidden and set together with it."""

    @property
    def columns(self) -> tuple[str, ...]:
        return self.name, *self.proxies

    def features(self, dataset: Dataset) -> Ints:
        return np.concatenate([dataset.encoded[name] for name in self.columns])

    @property
    def values(self) -> int:
        return int(self.codes.max()) + 1

    def has_value(self, rows: Ints) -> Bools:
        found: Bools = self.codes[rows] == self.target
        return found


def find_sensitive(source: Source, settings: AttributeSettings) -> Sensitive:
    if source.table is None or not isinstance(source.inputs, tuple):
        raise UserError(
            f"Attribute inference needs a table with named columns, and {source.name} is not one. "
            "Set data.source to a CSV or Parquet file, or to adult."
        )
    name = find_column(list(source.table.columns), settings.column, "attribute.column")
    inputs = {column.name: column for column in source.inputs}
    if name not in inputs:
        raise UserError(
            f"attribute.column is {name!r}, which is not an input of the model: it is the label, the id, or "
            "was dropped. Choose another column, or take this one out of data.drop."
        )
    if len(inputs) < 2:
        raise UserError(
            f"{name!r} is the model's only input, so there is nothing to infer it from. Add columns."
        )
    distinct, codes = np.unique(inputs[name].values, return_inverse=True)
    if not 2 <= len(distinct) <= MOST_VALUES:
        raise UserError(
            f"{name!r} has {len(distinct):,} distinct values; the attacks need 2 to {MOST_VALUES}. "
            "Choose another attribute.column, or group its values in the table."
        )
    marked = codes[rows_having(source.table, name, (settings.value,), "attribute.value")]
    return Sensitive(name, codes, int(np.bincount(marked).argmax()))


def without_column(dataset: Dataset, sensitive: Sensitive, rows: Ints) -> Floats:
    """An imputer's input: every feature but those made from the sensitive column."""
    return np.delete(dataset.inputs(rows), sensitive.features(dataset), axis=1)


def with_value(dataset: Dataset, sensitive: Sensitive, rows: Ints, value: int) -> Floats:
    """The model's input for these rows, had they all this value."""
    features = sensitive.features(dataset)
    inputs = dataset.inputs(rows)
    inputs[:, features] = dataset.inputs(np.flatnonzero(sensitive.codes == value)[:1])[:, features]
    return inputs
