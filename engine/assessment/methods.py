"""What a comparison of methods shows. Methods are ranked only where their intervals are apart."""

from dataclasses import dataclass

import pandas as pd

from ..audit.cube import TRAINED
from ..audit.intervals import Interval
from ..reading.comparison import interval
from .audit import Grade

_SHARES_APART = 0.15


@dataclass(frozen=True)
class Contest:
    """One figure of each method that has it, lowest first."""

    figures: dict[str, Interval]
    before: Interval | None = None
    """With no unlearning."""

    @classmethod
    def of(cls, rows: pd.DataFrame, name: str) -> "Contest":
        known = rows.dropna(subset=name).sort_values(name) if name in rows else rows[:0]
        figures = {row["method"]: interval(row, name) for _, row in known.iterrows()}
        before = figures.pop(TRAINED.method, None)
        return cls(figures, before)

    def __bool__(self) -> bool:
        return bool(self.figures)

    def above(self, bound: float) -> list[str]:
        return [method for method, each in self.figures.items() if each.low > bound]

    def below(self, bound: float) -> list[str]:
        return [method for method, each in self.figures.items() if each.high < bound]

    @property
    def ranked(self) -> bool:
        """Whether the highest is shown to differ from the lowest."""
        each = list(self.figures.values())
        return each[0].high < each[-1].low


def changes_whole_model(rows: pd.DataFrame) -> list[str]:
    """The methods under which unseen samples give away over half as much as forgotten ones."""
    found = rows.query("forget_advantage_low > 0 and 2 * unseen_advantage_low > forget_advantage")
    return _methods(found)["method"].tolist()


def overshoots(rows: pd.DataFrame) -> list[str]:
    return _methods(rows.query("over_unlearned > 0.5"))["method"].tolist()


def cheat_unalike(rows: pd.DataFrame) -> bool:
    shares = rows.dropna(subset="error")["shift_share"]
    return bool(shares.max() - shares.min() > _SHARES_APART)


def hides_skipping(errors: Contest) -> list[str]:
    return [method for method, error in errors.figures.items() if Grade.of(error) > Grade.FAIR]


def adds_most(added: Contest) -> str | None:
    # The largest of many gains would pass a plain 95% interval by chance; 1.5 times its width covers 16.
    widening = 1.5 if len(added.figures) > 1 else 1
    clear = [name for name, each in added.figures.items() if each.value > widening * (each.value - each.low)]
    return clear[-1] if clear else None


def _methods(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["method"] != TRAINED.method]
