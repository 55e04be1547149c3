"""A boosted regressor of income: `python -m benchmarks.regression ACS.csv.gz DIR [AUDITS]`.

Which response finds most, what shuffled memberships find, and how often canary audits are right. The file is
one of NIST's excerpts of the American Community Survey.
"""

import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor

from engine import api
from engine.arrays import Floats
from engine.audit import blocks
from engine.audit.auditors.choice import candidates, leaks
from engine.audit.batches import Memberships
from engine.audit.compliance import lowest_errors
from engine.audit.cube import Cube
from engine.audit.evidence import Evidence
from engine.audit.protocols import itself, random_orders
from engine.audit.queries import Queries
from engine.audit.scoring import guided_through
from engine.kinds.surrogates.auditing import audit_and_store
from engine.store.cubes import load_cube
from engine.store.reader import Results
from engine.study.surrogates import ImportedStudy
from engine.tasks.known import TASKS
from engine.tasks.regression import Regression

LABEL, DROPPED = "PINCP", ["PINCP_DECILE", "POVPIP", "PWGTP", "WGTP", "PUMA"]
STUDIED, OWNED, PAIRS, BUDGET = 2_500, 4_000, 200, 30
STUDY = f"""
data = {{source = "people.csv", label = "{LABEL}", task = "regression", validation = 500}}
model.kind = "boosted"
train.models = 96
forget.size = 40
unlearn = {{methods = ["retrain"], etas = [0.75]}}
audit = {{protocols = ["random", "target"], repeats = 5}}
"""
RESPONSES: dict[str, Callable[[Floats], Floats]] = {
    "residual": lambda residuals: residuals,
    "its size": lambda residuals: -np.abs(residuals),
    "its square": lambda residuals: -(residuals**2),
    "bounded score": Regression().score,
}


@dataclass(frozen=True)
class Signed(Regression):
    """Keeps the residual's sign, so that one set of models gives every response."""

    name = "signed"

    def response(self, residuals: Floats) -> Floats:
        return residuals

    def leaf_slopes(self, values: Floats, votes: Floats) -> Floats:
        return -np.ones_like(values)


def compared(cube: Cube) -> Iterator[dict[str, Any]]:
    folds = blocks.folds(np.arange(cube.models), cube.block)
    secrets, decoys = Memberships.secrets(cube), Memberships.decoys(cube, 10_000, 0)
    random, forget = (
        Queries.for_all(cube, random_orders(cube, role, 5, BUDGET, 0)) for role in ("validation", "forget")
    )
    for name, change in RESPONSES.items():
        seen = guided_through(cube, change).mapped(change)
        errors = lowest_errors(seen.at("retrain", 1), seen.at("retrain", 0.75), forget, folds)
        row = {"response": name, "audit error": errors["error"].iloc[-1]}
        for asked, queries in {"random": random, "itself": itself(cube)}.items():
            auditors = candidates(seen, "retrain", queries, folds, "auto")
            found = leaks(auditors, secrets, decoys, [queries.budget]).summary().iloc[0]
            row |= {f"{asked}: advantage": found["advantage"], f"{asked}: found": found["significant"]}
        yield row


def run(folder: Path, task: str) -> Results:
    with api.run(
        folder / "income.toml", {"data.task": task}, name=task, results=folder, progress=False
    ) as made:
        return Results(made.path)


def exposed(folder: Path) -> None:
    with run(folder, Regression.name) as results:
        cube, settings = load_cube(results), ImportedStudy(audit=results.record.settings.audit)
        print(results.table("endpoints", ["eta", "validation_r2", "retained_r2"]).round(2).to_string())
    # Each model gets the memberships of one in another block. Shuffled people would keep bits that did act.
    order = np.random.default_rng(0).permuted(np.arange(cube.models).reshape(-1, cube.block), axis=1)
    shuffled = replace(cube, member=cube.member[np.roll(order, 1, axis=0).ravel()])
    audit_and_store(folder / "shuffled.duckdb", "shuffled", settings, Evidence(shuffled))
    for name in (Regression.name, "shuffled"):
        with api.open(name, results=folder) as study:
            for protocol in ("random", "target"):
                found = study.samples(protocol=protocol)["q_value"] < 0.05
                print(f"{name}, {protocol} queries: {found.sum():,} of {len(found):,} found", flush=True)


def audit(people: pd.DataFrame, seed: int, folder: Path) -> Iterator[dict[str, Any]]:
    rows = people.sample(3 * OWNED, random_state=seed)
    test = rows[2 * OWNED :]
    api.canary_new(
        rows[OWNED : 2 * OWNED], folder, label=LABEL, task="regression", pairs=PAIRS, marked=True, seed=seed
    )
    enrolled, queries = pd.read_csv(folder / "enrol.csv"), pd.read_csv(folder / "queries.csv")

    def predictions(kept: int) -> tuple[pd.DataFrame, float]:
        own = pd.concat([rows[:OWNED], enrolled[:kept]])
        features = list(own.columns.drop(LABEL))
        model = HistGradientBoostingRegressor(random_state=seed).fit(own[features], own[LABEL])
        return queries[["sample"]].assign(prediction=model.predict(queries[features])), model.score(
            test[features], test[LABEL]
        )

    (before, worse), (retrained, better) = predictions(PAIRS), predictions(0)
    for owner, after in {"deleted nobody": before, "retrained": retrained}.items():
        yield {
            "owner": owner,
            "verdict": api.canary_verdict(folder, after, before)["verdict"],
            "cost": better - worse,
        }


def main(file: str, folder: str, audits: str = "100") -> None:
    people = pd.read_csv(file, na_values=["N"]).dropna(subset=LABEL).drop(columns=DROPPED)
    Path(folder).mkdir(parents=True, exist_ok=True)
    people.sample(STUDIED, random_state=0).to_csv(Path(folder, "people.csv"), index=False)
    Path(folder, "income.toml").write_text(STUDY, encoding="utf-8")
    exposed(Path(folder))
    with TemporaryDirectory() as scratch:
        seeds = range(int(audits))
        rows = pd.DataFrame(row for seed in seeds for row in audit(people, seed, Path(scratch, str(seed))))
    print(pd.crosstab(rows["owner"], rows["verdict"]).to_string(), flush=True)
    print(f"The enrolled records cost {rows['cost'].mean():.3f} of R².")
    # A worker process would not know this task.
    TASKS[Signed.name], os.environ["LOKY_MAX_CPU_COUNT"] = Signed, "1"
    with run(Path(folder), Signed.name) as results:
        print(pd.DataFrame(compared(load_cube(results))).round(3).to_string(index=False))


if __name__ == "__main__":
    main(*sys.argv[1:])
