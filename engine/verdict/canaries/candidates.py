"""What `canary new` is asked for, and the pairs that a kind of record offers before any coin is tossed."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import pandas as pd

from ...arrays import Floats
from ...data import limits
from ...data.columns import find_column
from ...data.joining import join_tables
from ...data.tables import Table, TableSource, read_table
from ...errors import UserError
from ...levels import LEVEL
from ...tasks.base import Task
from ...tasks.known import task_named
from .coins import Pairing
from .statistics import fewest_pairs

MOST_PAIRS = 10_000
_USUAL_PAIRS = "A random forest takes about 200 marked pairs, or 600 natural ones."
ORDINARY, FEWEST_ORDINARY = 100, 20
"""Real rows that are asked about besides, to see that the model is still much the same."""
LOWEST_LEVEL = 0.001
_COLUMNS = (["--label"], ["--text"], ["--prompt", "--answer"])


@dataclass(frozen=True)
class CanaryOptions:
    label: str | None = None
    id: str | None = None
    pairs: int | None = None
    marked: bool = False
    controls: TableSource | None = None
    seed: int | None = None
    level: float = LEVEL
    tolerance: float = 0.25
    text: str | None = None
    prompt: str | None = None
    answer: str | None = None
    task: str | None = None
    sheet: str | None = None
    author_rows: int | None = None

    def __post_init__(self) -> None:
        if ["--label"] * bool(self.label) + list(self.text_columns) not in _COLUMNS:
            raise UserError(
                "Give --label, the column that the model predicts. For a language model give --text instead, "
                "or --prompt and --answer."
            )
        if self.label and not self.named_task.has_cells:
            raise UserError(f"The task {self.task} learns no label. Give --text, or leave out --task.")
        if self.label and self.author_rows is not None:
            raise UserError("--author-rows is for texts. Name each row's person with --id.")
        if not LOWEST_LEVEL <= self.level < 0.5:
            raise UserError(
                f"--level is {self.level:g}. Give one from {LOWEST_LEVEL} to under 0.5, such as 0.05."
            )
        if not 0 < self.tolerance < 1:
            raise UserError(f"--tolerance is {self.tolerance:g}. Give a share between 0 and 1, such as 0.25.")
        if self.controls is not None and self.marked:
            raise UserError("--controls tests records that were deleted already. Leave out --marked.")
        if self.controls is None and self.pairs is None:
            raise UserError(f"Say how many pairs to make, with --pairs. {_USUAL_PAIRS}")
        if self.pairs is not None and not fewest_pairs(self.level) <= self.pairs <= MOST_PAIRS:
            raise UserError(
                f"--pairs is {self.pairs:,}. Give {fewest_pairs(self.level)} to {MOST_PAIRS:,}: fewer can "
                f"show nothing at the level {self.level:g}. {_USUAL_PAIRS}"
            )

    @property
    def text_columns(self) -> dict[str, str]:
        return {f"--{key}": name for key in ("text", "prompt", "answer") if (name := getattr(self, key))}

    def read(self, file: TableSource) -> tuple[Table, int, str | None]:
        """The user's rows and then the controls, the place of the first control, and the column of ids."""
        expect = [name for name in (self.label, *self.text_columns.values(), self.id) if name]
        given = {"`rows`": (file, self.sheet), "`controls`": (self.controls, None)}
        tables = [
            read_table(source, expect, sheet=sheet, most_rows=limits.ROWS, called=called, run_code=True)
            for called, (source, sheet) in given.items()
            if source is not None
        ]
        table = join_tables(tables)
        identifier = None if self.id is None else find_column(table.columns, self.id, "--id")
        if any(name.casefold() == "sample" and name != identifier for name in table.columns):
            raise UserError(
                f"{table.name} has a column called 'sample', which is the name of the queries' ids. Give it "
                "as --id if it identifies the rows, or rename it."
            )
        return table, len(tables[0]), identifier

    @property
    def named_task(self) -> Task:
        return task_named(self.task, bool(self.text_columns))

    @property
    def design(self) -> Pairing:
        return "controls" if self.controls is not None else "marked" if self.marked else "natural"


@dataclass(frozen=True)
class Forecast:
    """The pairs that one kind of owner's model is likely to need. None where no trace showed."""

    model: str
    to_catch: int | None
    to_clear: int | None


@dataclass(frozen=True)
class Candidates:
    """Rows 2i and 2i + 1 are a pair. With controls, the first of each is the deleted record."""

    cells: pd.DataFrame
    """Text as it was written, in the columns of the user's file."""
    copies: pd.DataFrame
    """A near copy of each, in the features' columns."""
    ordinary: pd.DataFrame
    """Real rows that are in no pair and were not deleted."""
    label: str | None
    id: str | None
    types: dict[str, str]
    classes: tuple[str, ...]
    references: Floats
    """A column of scores for each reference model, the most useful first."""
    task: Task
    forecasts: tuple[Forecast, ...] = ()
    unlike_in: str | None = None
    spelling: Mapping[str, str] = field(default_factory=dict)
    """How the file writes each label."""
    typed: Callable[[pd.DataFrame], pd.DataFrame] | None = None
    """From a table's cells to the features that a model is asked about."""
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
