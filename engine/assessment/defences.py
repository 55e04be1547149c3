"""Whether a defence leaks less at an equal audit error. It counts only if the means' intervals are apart."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

from ..reading.defences import at_error

_BLIND = 0.9
"""An audit whose error may be this high at every budget tells no one apart."""


@dataclass(frozen=True)
class Noise:
    """Rows of `curves` at one budget, and `fewer` undefended queries that have the noisy ones' error."""

    effect: Literal["no_leak", "less", "more", "same"]
    plain: pd.Series
    noisy: pd.Series
    fewer: pd.Series
    repeated: pd.Series


def is_blind(rows: pd.DataFrame) -> bool:
    return bool(rows["error_high"].min() >= _BLIND)


def best_defence(table: pd.DataFrame) -> pd.Series | None:
    """Of `at_error`. A verdict on designed queries adds controls, which can leak more than they save."""
    less = table["advantage_high"] < table["advantage_low"].iloc[0]
    better = table[less & table["reached"] & (table["defence"] != "designed")]
    return better.loc[better["advantage"].idxmin()] if len(better) else None


def assess_noise(rows: pd.DataFrame) -> Noise | None:
    repeated = rows[rows["defence"] == "repeated"]
    if repeated.empty or is_blind(rows):
        return None
    at_budget = rows[rows["budget"] == repeated["budget"].iloc[-1]]
    plain, noisy = (at_budget[at_budget["defence"] == name].iloc[0] for name in ("none", "noise"))
    fewer = at_error(rows[rows["defence"] == "none"], min(noisy["error"], 1)).iloc[0]
    less, more = (
        noisy["advantage_high"] < fewer["advantage_low"],
        noisy["advantage_low"] > fewer["advantage_high"],
    )
    return Noise(
        "no_leak" if plain["advantage_low"] <= 0 else "less" if less else "more" if more else "same",
        *(plain, noisy, fewer, repeated.iloc[-1]),
    )
