"""People found by each auditor and test, against the number of surrogates.

python -m benchmarks.auditors results/quick.duckdb [MORE.duckdb]...

Each study's surrogates are cut into disjoint runs of each size, and figures are means over up to four runs
of each study. Runs share their study's data, forget set and guide, and no model or membership bit.
`false` is the share of those found that are innocent, after a third of the secrets were given new bits.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from engine.arrays import Floats
from engine.audit import blocks
from engine.audit.advantage import mean_advantages
from engine.audit.auditors.choice import AUDITORS, auditor_of
from engine.audit.batches import Memberships
from engine.audit.cube import Cube
from engine.audit.protocols import Choice, Plan
from engine.audit.residuals import residual_test
from engine.audit.significance import q_values
from engine.levels import LEVEL
from engine.reading.surrogates import stored_audit
from engine.reading.view import View, completed
from engine.store.reader import Results

MOST_RUNS = 4
DECOYS = 10_000
TESTS = [*((name, "signs") for name in AUDITORS), ("guided", "residuals")]


def tested(cube: Cube, plan: Plan, test: str) -> tuple[Floats, Floats]:
    """Each secret's q-value, and the estimate that ranks it."""
    auditor, secrets = auditor_of(cube, plan), Memberships.secrets(cube)
    both = secrets, Memberships.decoys(cube, DECOYS, 0)
    if test == "signs":
        real, null = (mean_advantages(auditor, columns) for columns in both)
        return q_values(real, null), real
    predicted, whole = cube.predicted(plan.method), [plan.queries.budget]
    found, noise = (residual_test(auditor, secrets, predicted, each, whole, pooled=True) for each in both)
    return q_values(found.evidence[0, 0], noise.evidence[0, 0]), found.advantage[0, 0]


def runs(cube: Cube, models: int) -> Iterator[Cube]:
    for run in range(min(cube.models // models, MOST_RUNS)):
        rows = slice(run * models, (run + 1) * models)
        responses = {endpoint: values[rows] for endpoint, values in cube.responses.items()}
        yield replace(cube, responses=responses, member=cube.member[rows])


def measure(cube: Cube, plan: Plan, test: str, models: int) -> dict[str, float]:
    found, false, orders = [], [], []
    for seed, part in enumerate(runs(cube, models), start=1):
        q, estimate = tested(part, plan, test)
        found.append((q < LEVEL).sum())
        orders.append(np.argsort(-estimate, kind="stable"))
        if test == "residuals":
            innocent, member = np.arange(0, len(q), 3), part.member.copy()
            member[:, innocent] = blocks.decoys(member, innocent, part.block, seed)
            named = tested(replace(part, member=member), plan, test)[0] < LEVEL
            false.append(named[innocent].sum() / max(named.sum(), 1))
    row = {"found": float(np.mean(found)), "false": float(np.mean(false or np.nan))}
    for percent in (1, 5):
        tops = [set(order[: max(1, len(order) * percent // 100)]) for order in orders]
        shared = [len(one & other) / len(one) for one, other in combinations(tops, 2)]
        row[f"top {percent}% shared"] = float(np.mean(shared or np.nan))
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("studies", type=Path, nargs="+")
    parser.add_argument("--models", type=int, nargs="+", default=[32, 64, 128, 256, 512])
    parser.add_argument("--auditors", nargs="+", choices=AUDITORS, default=list(AUDITORS))
    options, rows = parser.parse_args(), []
    for path in options.studies:
        with Results(path) as study:
            cube, (plan,) = stored_audit(study, completed(study, View()))
        rows += [
            {"auditor": name, "test": test, "models": models}
            | measure(cube, replace(plan, auditor=Choice(name)), test, models)
            for name, test in TESTS
            for models in options.models
            if name in options.auditors and models <= cube.models
        ]
    print(pd.DataFrame(rows).groupby(["auditor", "test", "models"], sort=False).mean().round(3).to_string())


if __name__ == "__main__":
    main()
