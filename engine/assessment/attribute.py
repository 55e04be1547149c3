"""Whether a model gives a sensitive value away, and through which attack."""

from dataclasses import dataclass, replace
from functools import lru_cache

import pandas as pd

from ..reading.attribute import focus
from ..store.attributes import AttackView, attribute_table, farthest_ahead
from ..store.reader import Results

_SEARCHED = ("attack", "known", "distribution")


@dataclass(frozen=True)
class AttributeLeak:
    """Each lead is the row farthest ahead of what needs no model, of those that chance cannot explain."""

    measured: bool
    ranking: pd.Series | None
    """Of the attacks that rank the candidates."""
    guessing: pd.Series | None
    """Of those that guess everyone's value."""

    @property
    def lead(self) -> pd.Series | None:
        return self.guessing if self.ranking is None else self.ranking

    @property
    def by_guessing_alone(self) -> bool:
        return self.ranking is None and self.guessing is not None


@lru_cache(maxsize=16)
def assess_attribute(results: Results, chosen: AttackView) -> AttributeLeak:
    """Over every attack and known set, for the chosen model, candidates and k."""
    ranked, guessed = (
        attribute_table(results, name, chosen.without(*_SEARCHED)) for name in ("ppv", "accuracy")
    )
    measured = bool(ranked["advantage_q_value"].notna().any())
    return AttributeLeak(measured, farthest_ahead(ranked), farthest_ahead(guessed))


def leading(results: Results) -> AttackView:
    """What findings and charts follow: the attack and known set that leak most, or else the usual ones."""
    usual = focus(results)
    leak = assess_attribute(results, usual)
    if (row := leak.lead) is None:
        return usual
    attack = usual.attack if leak.ranking is None else row["attack"]
    return replace(usual, attack=attack, known=int(row["known"]), distribution=row["distribution"])
