"""The one reader of responses: what a deployed model answered. It needs no study."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy.special import expit

from ..arrays import Floats, Ints, Strings
from ..audit.defence.outputs import rounded
from ..data.tables import Table, read_table
from ..errors import UserError, suggest
from ..study.defence import MOST_DECIMALS

SCALES = ("margin", "probability", "log_likelihood")
Source: TypeAlias = Path | pd.DataFrame
"""A file of responses, or the same table in memory."""
_LARGEST = 1e30


@dataclass(frozen=True)
class Responses:
    queries: Ints
    """Each row's place among the ids that could be asked about."""
    values: Floats
    """Log-likelihoods if they came so, else margins."""
    scale: str = "margin"
    """What the file held: one of `SCALES`."""
    decimals: int | None = None
    """For probabilities, the precision that they came in."""
    notes: tuple[str, ...] = ()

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
    if not isinstance(source, pd.DataFrame):
        return read_table(source, ("sample", "response", *SCALES, *other_columns))
    name = f"`{name}`"
    if source.empty:
        raise UserError(f"{name} has no rows. Give a row for each query.")
    frame = source.reset_index(drop=source.index.name in (None, *source.columns))
    cells = frame.astype("string").fillna("").apply(lambda column: column.str.strip())
    cells = cells.rename(columns=lambda column: str(column).strip())
    return Table(name, cells, np.arange(1, len(cells) + 1), ((0, f"{name}, row"),), ())


def read_responses(
    table: Table, ids: Strings, what: str, scale: str | None = None, typical: Floats | None = None
) -> Responses:
    """The columns `sample` and `response`; or one named after a scale in place of `response`.

    `what` completes "… is not", for an unknown id. `typical` holds like models' margins, a column an id.
    """
    if scale is not None and scale not in SCALES:
        raise UserError(f"{scale!r} is no scale. {suggest(scale, SCALES)}")
    column = next((name for name in (scale, "response", *SCALES) if name and table.has(name)), "response")
    queries, values = table.positions("sample", ids, what=what), table.numbers(column)
    notes: tuple[str, ...] = ()
    if column in SCALES and scale not in (None, column):
        raise UserError(f"--scale is {scale}, but {table.name} has a column called {column!r}. Change one.")
    if column in SCALES:
        scale = column
    elif scale is None:
        scale = _evident_scale(table, values, None if typical is None else typical[:, queries])
        notes = (f"The responses were read as true-class {scale} values. If they are not, set --scale.",)
    if scale != "probability":
        _refuse(table, values, np.abs(values) > _LARGEST, "is too large for a response. Correct it")
        if scale == "log_likelihood":
            _refuse(table, values, values > 0, "is above 0, so no log-likelihood. If it is a loss, negate it")
        return Responses(queries, values, scale, None, notes)
    _refuse(
        table,
        values,
        (values < 0) | (values > 1),
        "is no probability: those lie from 0 to 1. Correct it, divide percents by 100, or give margins with "
        "--scale margin",
    )
    exact = (places for places in range(MOST_DECIMALS) if np.abs(values.round(places) - values).max() < 1e-12)
    decimals = next(exact, MOST_DECIMALS)
    return Responses(queries, rounded(values, decimals).astype(np.float64), scale, decimals, notes)


def _evident_scale(table: Table, values: Floats, typical: Floats | None) -> str:
    """Probabilities if most values could be, and no typical model has as many margins from 0 to 1."""

    def share(answers: Floats) -> Floats:
        return np.asarray(((answers >= 0) & (answers <= 1)).mean(-1))

    if np.isin(values, (0, 1)).all():
        raise UserError(
            f"Every response in {table.name} is 0 or 1. Are these the classes that the model predicts, or "
            "the probabilities that it gives the true class? Reading one as the other could clear a model "
            "that remembers. For probabilities, give --scale probability. For predicted classes, give "
            "`canary verdict` --scale label; for `verify`, write 1 where the class is right and 0 where it "
            "is wrong, and give --scale probability."
        )
    if share(values) > max(0.5, 0 if typical is None else share(typical).max()):
        return "probability"
    if share(values) == 1:
        raise UserError(
            f"Every response in {table.name} lies from 0 to 1, as margins on these queries can too. Say "
            "which they are, with --scale margin or --scale probability."
        )
    return "margin"


def _refuse(table: Table, values: Floats, wrong: np.ndarray, problem: str) -> None:
    if wrong.any():
        raise UserError(f"{table.where(wrong.argmax())}: {values[wrong.argmax()]:g} {problem}.")
