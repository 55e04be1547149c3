"""The training table, the erased rows and the validation rows, read as one data set."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from ...arrays import Bools, Ints, Strings
from ...data.dataset import Dataset
from ...data.encoding import encode
from ...data.joining import join_tables
from ...data.tables import Table
from ...data.tabular import table_source
from ...errors import UserError
from .tables import Tables, among, plain_id

_MORE_TWINS = 0.2
"""The share of validation rows that may have a twin in the table, beyond the table's own share."""


@dataclass(frozen=True)
class Rows:
    """Only rows that have a label, by their places in `dataset`."""

    dataset: Dataset
    ids: Strings
    content: Ints
    """A hash of each row's features and label."""
    table: Ints
    erased: Ints
    validation: Ints
    stale: Ints
    """The table with the erased rows, in the order from before the deletion where that is known."""
    cited: Table
    """Says where each row stands in its file."""
    notes: tuple[str, ...]
    unlike_pandas: tuple[str, ...]
    """The columns that `pandas.read_csv` reads in another way."""

    @classmethod
    def of(cls, tables: Tables, erased: Table) -> Self:
        data, people = tables.data, tables.ids(erased)
        validation, notes = _unseen(tables, people)
        parts = (tables.table, erased, validation)
        joined = join_tables(parts)
        source = table_source(joined, data.model_copy(update={"id": None, "drop": (*data.drop, data.id)}))
        labelled = np.isin(np.arange(len(joined)), source.ids.astype(int))
        part = np.repeat([0, 1, 2], list(map(len, parts)))
        table, gone, unseen = (np.flatnonzero(part[labelled] == each) for each in range(3))
        for rows, given in zip((table, gone, unseen), parts, strict=True):
            if not len(rows):
                raise UserError(f"No row of {given.name} that the check needs has a {data.label!r}. Add it.")
        places = np.full(len(erased), len(tables.table))
        if tables.before is not None:
            were = np.flatnonzero(among(tables.ids(tables.before), people))
            places = np.minimum(were - np.arange(len(were)), places)
        places = np.append(0, labelled[part == 0].cumsum())[places[labelled[part == 1]]]
        cells = pd.concat([source.frame, pd.Series(source.labels)], axis=1)
        found = cls(
            dataset=encode(
                replace(source, task=source.task.fitted(source.labels[unseen]), table=None), table
            ),
            ids=np.concatenate([tables.table_ids, people, tables.ids(validation)])[labelled],
            content=pd.util.hash_pandas_object(cells, index=False).to_numpy(),
            table=table,
            erased=gone,
            validation=unseen,
            stale=np.insert(table, places, gone),
            cited=joined.take(labelled),
            notes=tuple(notes),
            unlike_pandas=source.unlike_pandas,
        )
        twins, usual = found.twins(unseen), pd.Index(found.content[table]).duplicated(keep=False).mean()
        if twins.mean() > usual + _MORE_TWINS:
            raise UserError(
                f"{twins.sum():,} rows of {validation.name} equal a row of {tables.table.name}, under "
                "another id. Give --validation only rows that the model was never trained on."
            )
        return found

    def twins(self, rows: Ints) -> Bools:
        """Which of these equal a row of the table."""
        return among(self.content[rows], self.content[self.table])

    def copies(self) -> Ints:
        """The table's rows that equal an erased one."""
        return self.table[among(self.content[self.table], self.content[self.erased])]

    def rekeyed(self) -> Bools:
        """The table's rows that equal an erased one, under its id but for letter case or leading zeros."""

        def key(row: int) -> tuple[str, int]:
            return plain_id(self.ids[row]), self.content[row]

        erased, found = set(map(key, self.erased)), np.zeros(len(self.ids), bool)
        suspects = self.copies()
        found[suspects] = [key(row) in erased for row in suspects]
        return found

    def classes_of(self, rows: Ints) -> tuple[str, ...]:
        """Those of a model that was fitted on these rows, in its order; or nothing, if that is all."""
        classes = self.dataset.classes
        present = tuple(classes[label] for label in np.unique(self.dataset.labels[rows])) if classes else ()
        return () if present == classes else present


def _unseen(tables: Tables, erased: Strings) -> tuple[Table, list[str]]:
    validation, ids = tables.validation, tables.ids(tables.validation)
    if (shared := among(ids, tables.table_ids)).any():
        raise UserError(
            f"{shared.sum():,} rows of {validation.name} have an id that is also in {tables.table.name}, the "
            f"first in {validation.where(shared.argmax())}. Give --validation only people whom the model was "
            "never trained on, with ids of their own."
        )
    gone = among(ids, erased)
    note = f"{validation.name} still has {gone.sum():,} row(s) of the erased people. Erase those too."
    return validation.take(~gone), [note] * bool(gone.any())
