"""A check's tables as they were given, and the people whom its lists name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ...arrays import Bools, Strings
from ...data.dataset import Source
from ...data.id_lists import listed_rows
from ...data.messages import without_private
from ...data.tables import Table, TableSource, read_table
from ...data.tabular import read_data
from ...errors import UserError
from ...study.data import DataSettings
from ...study.loading import build_study
from ...study.surrogates import SurrogateStudy
from ...tasks.base import Supervised

_KEYS = (
    *("label", "id", "task", "label_above", "drop", "missing", "categorical", "numeric"),
    *("columns", "decimal", "encoding", "sheet"),
)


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

    @cached_property
    def table_ids(self) -> Strings:
        return self.ids(self.table)

    def request(self, erased: TableSource) -> tuple[Strings, Table | None, list[str]]:
        """The erased people, their rows where those are known, and doubts about the reading."""
        if self.before is not None:
            people, doubts = self.listed(erased, "--erased")
            return people, self.before.take(among(self.ids(self.before), people)), doubts
        expect = [str(self.data.id), str(self.data.label)]
        how = self.data.model_dump(include={"encoding"})
        if self.data.columns or read_table(erased, expect, called="--erased", run_code=True, **how).has(
            expect[1]
        ):
            rows = read_data(erased, self.data, "the erased rows")
            return np.unique(self.ids(rows)), rows, list(rows.layout.doubts)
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
        return among(self.table_ids, people)

    def resembling(self, people: Strings) -> Bools:
        """The table's rows that may be theirs."""
        theirs = set(map(plain_id, people))
        return np.array([plain_id(each) in theirs for each in self.table_ids.tolist()], bool)


def plain_id(person: str) -> str:
    """Another export may spell an id in another letter case, or without its leading zeros."""
    return person.casefold().lstrip("0")


def among(values: np.ndarray, known: np.ndarray) -> Bools:
    """By hashing, where NumPy would sort."""
    return np.asarray(pd.Index(values).isin(known))
