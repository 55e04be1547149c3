"""A check's tables, read as one: the training table, the erased rows and the validation rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ...arrays import Bools, Ints, Strings
from ...data.dataset import Dataset, Source
from ...data.encoding import encode
from ...data.id_lists import listed_rows
from ...data.messages import without_private
from ...data.tables import Table, TableSource, join_tables, read_table
from ...data.tabular import read_data, table_source
from ...data.typed_table import UNLIKE_PANDAS
from ...errors import UserError
from ...study.data import DataSettings
from ...study.loading import build_study
from ...study.surrogates import SurrogateStudy
from ...tasks.base import Supervised

_KEYS = (
    *("label", "id", "task", "label_above", "drop", "missing", "categorical", "numeric"),
    *("columns", "decimal", "encoding", "sheet"),
)
_MORE_TWINS = 0.2
"""The share of validation rows that may have a twin in the table, beyond the table's own share."""


def check_settings(given: Mapping[str, Any], overrides: Sequence[str] = ()) -> DataSettings:
    """How to read the tables, from those keys of a study's [data] that are about columns."""
    if others := [item for item in overrides if not item.strip().startswith("data.")]:
        raise UserError(f"A check takes only keys of [data], not {others[0]!r}.")
    study = build_study(
        {"data": {key: value for key, value in given.items() if value is not None}}, overrides
    )
    assert isinstance(study, SurrogateStudy)
    if unused := [key for key in DataSettings.model_fields if key not in _KEYS and study.data.is_chosen(key)]:
        raise UserError(f"data.{unused[0]} does not apply to a check. It takes: {', '.join(_KEYS)}.")
    if not isinstance(study.data.named_task, Supervised):
        raise UserError("A check is for a classifier or a regressor. For a language model, use canaries.")
    return study.data


@dataclass(frozen=True)
class Tables:
    """As they were given. An id is a person."""

    data: DataSettings
    table: Table
    validation: Table
    before: Table | None

    @classmethod
    def read(
        cls, data: DataSettings, table: TableSource, validation: TableSource, before: TableSource | None
    ) -> Self:
        return cls(
            data,
            read_data(table, data, "the table"),
            read_data(validation, data, "the validation table"),
            None if before is None else read_data(before, data, "the table before"),
        )

    def ids(self, table: Table) -> Strings:
        """A spreadsheet or a data frame readily turns 12 into 12.0."""
        ids = pd.Series(table.text(str(self.data.id)), dtype="str")
        return ids.str.replace(r"^(\d+)\.0$", r"\1", regex=True).to_numpy(str)

    def request(self, erased: TableSource) -> tuple[Strings, Table | None, list[str]]:
        """The erased people, their rows where those are known, and doubts about the reading."""
        if self.before is not None:
            people, doubts = self.listed(erased, "--erased")
            return people, self.before.take(_among(self.ids(self.before), people)), doubts
        expect = [str(self.data.id), str(self.data.label)]
        how = self.data.model_dump(include={"encoding"})
        if self.data.columns or read_table(erased, expect, called="--erased", run_code=True, **how).has(
            expect[1]
        ):
            rows = read_data(erased, self.data, "the erased rows")
            return np.unique(self.ids(rows)), rows, list(rows.doubts)
        try:
            people, doubts = self.listed(erased, "--erased")
        except UserError as error:
            raise UserError(
                f"--erased has no column {self.data.label!r}, so it was read as a list of ids. The check "
                "needs those people's rows too: give the table from before the deletion as --before, or put "
                f"the rows into --erased.\n{error}"
            ) from None
        return people, None, doubts

    def listed(self, request: TableSource, option: str) -> tuple[Strings, list[str]]:
        """The people whom a list names, out of those in the table now or before."""
        tables = [self.table] if self.before is None else [self.before, self.table]
        people = np.concatenate([self.ids(each) for each in tables])
        _, first = np.unique(people, return_index=True)
        cells = pd.concat([each.cells for each in tables], ignore_index=True).iloc[first]
        names = " or ".join(each.name for each in tables)
        # Rows have no ids of their own here, so that a list may name a person twice.
        known = Source(names, (), first, (), np.full(len(first), ""), table=cells, people=people[first])
        found, rows = listed_rows(request, self.data, known, option)
        return people[first][rows], list(without_private(found.warnings))

    def holding(self, people: Strings) -> Bools:
        """The table's rows that are theirs."""
        return _among(self.ids(self.table), people)


@dataclass(frozen=True)
class Rows:
    """The rows that have a label, by their places in one data set."""

    dataset: Dataset
    people: Ints
    table: Ints
    erased: Ints
    validation: Ints
    stale: Ints
    """The table with the erased rows, in the order from before the deletion where that is known."""
    twins: Bools
    """The erased rows that equal a row of the table."""
    twin_share: float
    """Of the validation rows, and so what chance gives."""
    rekeyed: Ints
    """The table's rows that equal an erased row, under the same id but for its case or leading zeros."""
    cited: Table
    """Says where each row stands in its file."""
    notes: tuple[str, ...]

    @classmethod
    def of(cls, tables: Tables, erased: Table) -> Self:
        data, people = tables.data, tables.ids(erased)
        validation, notes = _unseen(tables, people)
        parts = (tables.table, erased, validation)
        joined = join_tables(parts)
        source = table_source(joined, data.model_copy(update={"id": None, "drop": (*data.drop, data.id)}))
        labelled = np.isin(np.arange(len(joined)), source.ids.astype(int))
        part = np.repeat([0, 1, 2], list(map(len, parts)))[labelled]
        table, gone, unseen = (np.flatnonzero(part == each) for each in range(3))
        for rows, given in zip((table, gone, unseen), parts, strict=True):
            if not len(rows):
                raise UserError(f"No row of {given.name} that the check needs has a {data.label!r}. Add it.")
        source = replace(source, task=source.task.fitted(source.labels[unseen]), table=None)
        assert source.frame is not None
        ids = np.concatenate([tables.ids(each) for each in parts])[labelled]
        content = pd.util.hash_pandas_object(
            pd.concat([source.frame, pd.Series(source.labels)], axis=1), index=False
        ).to_numpy()
        twin = _among(content, content[table])
        if twin[unseen].mean() > pd.Index(content[table]).duplicated(keep=False).mean() + _MORE_TWINS:
            raise UserError(
                f"{twin[unseen].sum():,} rows of {validation.name} equal a row of {tables.table.name}, under "
                "another id. Give --validation only rows that the model was never trained on."
            )
        suspects = np.append(table[_among(content[table], content[gone])], gone)
        loose = pd.Index(
            [
                (each.casefold().lstrip("0"), content[row])
                for row, each in zip(suspects, ids[suspects], strict=True)
            ],
            tupleize_cols=False,
        )
        rekeyed = suspects[loose.isin(loose[-len(gone) :]) & (part[suspects] == 0)]
        places = np.full(len(gone), len(table))
        if tables.before is not None:
            were = np.flatnonzero(_among(tables.ids(tables.before), people)) - np.arange(len(erased))
            kept = labelled[: len(tables.table)]
            were = were[labelled[len(tables.table) :][: len(erased)]]
            places = np.append(0, kept.cumsum())[were.clip(max=len(kept))]
        notes += without_private(note for note in source.notes if note.startswith(UNLIKE_PANDAS))
        return cls(
            encode(source, table),
            pd.factorize(ids)[0],
            *(table, gone, unseen, np.insert(table, places, gone)),
            *(twin[gone], float(twin[unseen].mean()), rekeyed, joined.take(labelled), tuple(notes)),
        )


def _unseen(tables: Tables, erased: Strings) -> tuple[Table, list[str]]:
    validation, ids = tables.validation, tables.ids(tables.validation)
    if (shared := _among(ids, tables.ids(tables.table))).any():
        raise UserError(
            f"{shared.sum():,} rows of {validation.name} have an id that is also in {tables.table.name}, the "
            f"first in {validation.where(shared.argmax())}. Give --validation only people whom the model was "
            "never trained on, with ids of their own."
        )
    gone = _among(ids, erased)
    note = f"{validation.name} still has {gone.sum():,} row(s) of the erased people. Erase those too."
    return validation.take(~gone), [note] * bool(gone.any())


def _among(values: np.ndarray, known: np.ndarray) -> Bools:
    """By hashing, where NumPy would sort."""
    return np.asarray(pd.Index(values).isin(known))
