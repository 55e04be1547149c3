"""A deployed model's answers, from the table that the auditor wrote them in."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import expit

from ..arrays import Floats, Ints
from ..audit.defence.outputs import rounded
from ..data.tables import Table, read_table
from ..errors import UserError
from ..study.defence import MOST_DECIMALS
from .terms import Hearing

SCALES = ("margin", "probability")
_LARGEST_MARGIN = 1e30


@dataclass(frozen=True)
class Transcript:
    probes: Ints
    margins: Floats
    decimals: int | None = None
    """For probabilities, the precision that they came in."""
    designed_on: int = 0
    notes: tuple[str, ...] = ()

    def alike(self, surrogates: Floats) -> Floats:
        """The surrogates' margins after the same rounding. Without it a probability of 1 has no margin."""
        margins = surrogates.astype(np.float64)
        return margins if self.decimals is None else rounded(expit(margins), self.decimals).astype(np.float64)


def read_transcript(path: Path, hearing: Hearing, scale: str | None = None) -> Transcript:
    """The columns `sample` and `response`; or `margin` or `probability`, which also says which it is."""
    table = read_table(path, ("sample", "response", *SCALES))
    column = next((name for name in (scale, "response", *SCALES) if name and table.has(name)), "response")
    probes, values = hearing.probes(table), table.numbers(column)
    notes: tuple[str, ...] = ()
    if column in SCALES and scale not in (None, column):
        raise UserError(f"--scale is {scale}, but {table.name} has a column called {column!r}. Change one.")
    if column in SCALES:
        scale = column
    elif scale is None:
        scale = _evident_scale(table, values, hearing.cube.at(hearing.method, 1)[:, probes])
        notes = (f"The responses were read as true-class {scale} values; --scale says otherwise.",)
    seen = hearing.designed_on(probes, table)
    if scale == "margin":
        _refuse(table, values, np.abs(values) > _LARGEST_MARGIN, "is too large for a margin. Correct it")
        return Transcript(probes, values, None, seen, notes)
    _refuse(
        table,
        values,
        (values < 0) | (values > 1),
        "is no probability: those lie from 0 to 1. Correct it, divide percents by 100, or give margins with "
        "--scale margin",
    )
    exact = (places for places in range(MOST_DECIMALS) if np.abs(values.round(places) - values).max() < 1e-12)
    decimals = next(exact, MOST_DECIMALS)
    return Transcript(probes, rounded(values, decimals).astype(np.float64), decimals, seen, notes)


def _evident_scale(table: Table, values: Floats, surrogates: Floats) -> str:
    """Probabilities if most values could be, and no surrogate has as many margins from 0 to 1."""

    def share(answers: Floats) -> Floats:
        return np.asarray(((answers >= 0) & (answers <= 1)).mean(-1))

    if share(values) > max(0.5, share(surrogates).max()):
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
