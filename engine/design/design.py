"""What is asked of a design, and what comes back, for any kind of study."""

import math
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ..data.tables import TableSource
from ..errors import UserError
from ..files import atomic
from ..spreadsheet import to_csv


@dataclass(frozen=True)
class Goal:
    max_error: float
    budget: int = 30
    """The most queries that the design may hold."""
    method: str | None = None
    eta: float | None = None
    own_data: TableSource | None = None
    """In a convex study, a table of the auditor's own points."""

    def __post_init__(self) -> None:
        if not 0 < self.max_error < 1:
            raise UserError(
                f"--max-error {self.max_error:g} is no audit error to aim for. Give a fraction between 0 "
                "and 1, such as 0.05."
            )
        if not 1 <= self.budget <= 1_000:
            raise UserError(f"--budget {self.budget} is no size for a design. Give one from 1 to 1,000.")


@dataclass(frozen=True)
class Design:
    queries: pd.DataFrame
    """The table that `audit.queries` reads."""
    comparison: pd.DataFrame
    """A row a protocol, the design's first, each at the design's error if it is `as_accurate`."""
    method: str
    eta: float
    max_error: float
    basis: str
    """What it was made on, and judged on."""
    warnings: tuple[str, ...] = ()
    lowest: float = 0
    """The lowest error that could have been asked for."""

    def write(self, path: Path) -> None:
        with atomic(path) as partial:
            partial.write_text(to_csv(self.queries), encoding="utf-8")

    def findings(self) -> list[str]:
        rows = self.comparison.set_index("protocol")
        own = rows.loc["designed"]
        count = "1 query has" if len(self.queries) == 1 else f"{len(self.queries)} queries have"
        noise = f" at σ = {own['sigma']:.3g}" if "sigma" in own else ""
        auditor = f" to the {own['advantage_auditor']} auditor" if "advantage_auditor" in own else ""
        sentences = [
            f"{self.basis} There, its {count} error {own['error']:.3f}{noise} against {self.method} at η = "
            f"{self.eta:g}, and a mean advantage of {own['advantage']:z.3f}{auditor}."
        ]
        if own["error"] > self.max_error * (1 + 1e-6):
            sentences.append(self._missed(own))
        if "random" in rows.index:
            sentences.append(_against_random(own, rows.loc["random"]))
        return [*sentences, *self.warnings]

    def _missed(self, own: pd.Series) -> str:
        limits = f"(95% interval {own['error_low']:.3f} to {own['error_high']:.3f})"
        if own["error_low"] <= self.max_error:
            return f"That is within sampling error of the {self.max_error:g} asked for {limits}."
        lower = math.ceil(self.lowest * 100) / 100
        remedy = f"Ask for an error of {lower:g}" if lower < self.max_error else "Allow more queries"
        return f"That misses the {self.max_error:g} asked for {limits}. {remedy}, or use more surrogates."


def unreachable(request: Goal, lowest: float, budget: int) -> UserError:
    possible = math.ceil(lowest * 100) / 100
    if possible >= 1:
        return UserError(
            "No queries tell this dishonest owner from the honest one, so nothing was written. Choose an "
            "--eta farther from 1."
        )
    return UserError(
        f"A design of up to {request.budget} queries cannot promise an error of {request.max_error:g}, so "
        "nothing was written. It is chosen on half of the surrogates and keeps a margin for their noise, "
        f"so it promises less than an audit may reach. The lowest that it can promise is {possible:g}, with "
        f"{budget}. Ask for --max-error {possible:g}, raise --budget, or choose an --eta farther from 1."
    )


def _against_random(own: pd.Series, random: pd.Series) -> str:
    how = "are as accurate" if random["as_accurate"] else f"still have error {random['error']:.3f}"
    start = f"{random['budget']:,} random queries {how}, and give {random['advantage']:z.3f}"
    tail = f"The 99th percentile is {own['advantage_p99']:.3f} against {random['advantage_p99']:.3f}"
    if "sigma" in own:
        gain = random["advantage"] / own["advantage"]
        return f"{start}, {gain:.1f} times as much, at σ = {random['sigma']:.3g}. {tail}."
    apart = random["advantage_low"] > own["advantage_high"]
    verdict = "the design leaks less" if apart else "this study cannot show that the design leaks less"
    return f"{start}: {verdict}. {tail}, where decoys give {own['decoy_p99']:.3f}."
