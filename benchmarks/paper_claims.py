"""The tables of docs/results/paper-claims.md, in Markdown, from finished studies with the `random` protocol.

python -m benchmarks.paper_claims results/cifar10.duckdb results/cifar10-classwise.duckdb
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from engine.store.reader import Results

ETA = 0.5
BUDGETS = (1, 10, 30)


@dataclass(frozen=True)
class Case:
    """One method of one study."""

    results: Results
    method: str

    def table(self, name: str, eta: float = ETA) -> pd.DataFrame:
        return self.results.table(name, method=self.method, eta=eta, protocol="random")

    def at(self, budget: int, eta: float = ETA) -> Any:
        return self.table("tradeoff", eta).set_index("budget").loc[budget]


def over_budgets(value: Callable[[int], float], digits: int = 2) -> str:
    return " → ".join(f"{value(budget):.{digits}f}" for budget in BUDGETS)


def interval(row: Any, name: str, digits: int = 3) -> str:
    return f"{row[name]:.{digits}f} ({row[name + '_low']:.{digits}f} to {row[name + '_high']:.{digits}f})"


def floored(row: Any, name: str, floor: str) -> str:
    return f"{row[name]:.3f} / {row[floor]:.3f}"


def tradeoff(case: Case) -> dict[str, str]:
    leaks = case.table("sample_leakage")
    return {
        "error, T = 1 → 10 → 30": over_budgets(lambda budget: case.at(budget).error),
        "β_ref": over_budgets(lambda budget: case.at(budget).advantage_in_sample, 3),
        "its floor": over_budgets(lambda budget: case.at(budget).noise_floor, 3),
        "held-out advantage, T = 30": interval(case.at(30), "advantage"),
        "samples at q < 0.05": f"{(leaks.q_value < 0.05).sum():,} of {len(leaks):,}",
    }


def trials(case: Case) -> dict[str, str]:
    spread = case.table("query_sets").groupby("budget")[["trial_error", "trial_advantage"]].std()
    return {
        "trial β / floor, T = 30": floored(case.at(30), "trial_advantage", "trial_floor"),
        "error at η = 0.1, T = 10": interval(case.at(10, 0.1), "error", 2),
        "SD of error over query sets, T = 1 → 10 → 30": over_budgets(spread.trial_error.get, 3),
    }


def equal_error(case: Case) -> dict[str, str]:
    """At the lowest error that every method of the study reaches."""
    rivals = [Case(case.results, method) for method in case.results.record.facts.methods]
    goal = max(rival.table("tradeoff").error.min() for rival in rivals)
    curve = case.table("tradeoff").sort_values("budget")
    row = curve[curve.error <= goal].iloc[0]
    return {
        "error": f"{row.error:.2f}",
        "T": str(row.budget),
        "β_ref / floor": floored(row, "advantage_in_sample", "noise_floor"),
        "held-out advantage": interval(row, "advantage"),
    }


def classes(case: Case) -> dict[str, str]:
    """Secrets of D_u's commonest class against the others."""
    samples = case.results.table("samples").set_index("sample")
    if samples.label.isna().all():
        return {}
    leaks = case.table("sample_leakage")
    same = leaks["sample"].map(samples.label) == samples.label[samples.role == "forget"].mode()[0]

    def advantage(part: pd.DataFrame) -> str:
        return f"{part.advantage.mean():.3f} ± {1.96 * part.advantage.std() / np.sqrt(len(part)):.3f}"

    return {
        "error, T = 30": interval(case.at(30), "error", 2),
        "γ_Q / floor, that class": floored(
            leaks[same][["gamma", "gamma_floor"]].mean(), "gamma", "gamma_floor"
        ),
        "others": floored(leaks[~same][["gamma", "gamma_floor"]].mean(), "gamma", "gamma_floor"),
        "advantage, that class": advantage(leaks[same]),
        "advantage, others": advantage(leaks[~same]),
    }


def geometry(case: Case) -> dict[str, str]:
    return {
        "β_LB / floor, T = 30": floored(case.at(30), "trial_bound", "trial_bound_floor"),
        "R⊥ / floor, T = 10": floored(case.at(10), "r_perp", "r_perp_floor"),
    }


def markdown(cases: list[Case], cells: Callable[[Case], dict[str, str]]) -> Iterator[str]:
    rows = [
        {"study": f"`{case.results.record.name}`", "method": f"`{case.method}`"} | found
        for case in cases
        if (found := cells(case))
    ]
    if rows:
        for line in (rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)):
            yield f"| {' | '.join(line)} |"


def main() -> None:
    studies = [Results(Path(path)) for path in sys.argv[1:]]
    cases = [Case(results, method) for results in studies for method in results.record.facts.methods]
    for cells in (tradeoff, trials, equal_error, classes, geometry):
        print(cells.__name__, *markdown(cases, cells), "", sep="\n")


if __name__ == "__main__":
    main()
