"""The one reader of responses: what a deployed model answered. It needs no study."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy.special import expit

from ..arrays import Bools, Floats, Ints, Strings
from ..data.tables import Table, read_table
from ..errors import UserError, suggest
from ..tasks.base import Task
from ..tasks.classification.task import rounded
from ..tasks.known import scales

Source: TypeAlias = Path | pd.DataFrame
"""A file of responses, or the same table in memory."""
_LARGEST = 1e30


@dataclass(frozen=True)
class Responses:
    queries: Ints
    """Each row's place among the ids that could be asked about."""
    values: Floats
    decimals: int | None = None
    """For probabilities, the precision that they came in."""
    notes: tuple[str, ...] = ()
    answers: Floats = field(default_factory=lambda: np.empty(0))
    """The same, as `ask` would write them."""

    def rounded_alike(self, margins: Floats) -> Floats:
        """Other models' margins after the same rounding. Without it a probability of 1 has no margin."""
        return margins if self.decimals is None else rounded(expit(margins), self.decimals).astype(np.float64)


def source_name(source: Source | None) -> str:
    """What a certificate calls the model behind these responses."""
    return (
        f"the model that gave the responses in {source.name if isinstance(source, Path) else 'a DataFrame'}"
    )


def responses_table(source: Source, *other_columns: str, name: str = "responses") -> Table:
    """`name` is what messages call a frame. A frame meets the same checks as a file, and is never written."""
    return read_table(source, ("sample", "response", *scales(), *other_columns), called=f"`{name}`")


def read_responses(
    table: Table,
    ids: Strings,
    what: str,
    task: Task,
    scale: str | None = None,
    typical: Floats | None = None,
    labels: Strings | None = None,
    also: tuple[str, ...] = (),
) -> Responses:
    """The columns `sample` and `response`; or one named after a scale in place of `response`.

    `what` completes "… is not", for an unknown id. `typical` holds like models' responses, a column an id,
    and `labels` the ids' own as they were written. `also` are scales that will do beside the task's.
    """
    if scale is not None and scale not in scales():
        raise UserError(f"{scale!r} is no scale. {suggest(scale, task.scales)}")
    named = (scale, "response", *task.scales, *scales())
    column = next((name for name in named if name and table.has(name)), "response")
    if column != "response" and scale not in (None, column):
        raise UserError(f"--scale is {scale}, but {table.name} has a column called {column!r}. Change one.")
    scale = scale if column == "response" else column
    if scale not in (None, *task.scales, *also):
        raise UserError(
            f"{table.name} holds {scale} values, but the task is {task.name}. Give {task.response_is}."
        )
    queries, values = table.positions("sample", ids, what=what), table.numbers(column)
    notes: tuple[str, ...] = ()
    if scale is None:
        scale = task.evident_scale(values, None if typical is None else typical[:, queries], table.name)
        note = f"The responses were read as {scale} values. If they are not, set --scale."
        notes = (note,) * (len(task.scales) > 1)

    def refuse(wrong: Bools, problem: str) -> None:
        if wrong.any():
            raise UserError(f"{table.where(wrong.argmax())}: {values[wrong.argmax()]:g} {problem}.")

    refuse(np.abs(values) > _LARGEST, "is too large for a response. Correct it")
    read = task.read(values, scale, None if labels is None else labels[queries], refuse)
    return Responses(queries, read.responses, read.decimals, notes, read.answers)
