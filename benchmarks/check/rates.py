"""How often a check by references is wrong: `python -m benchmarks.check.rates ACS.csv.gz FOLDER`.

Each set of fits erases a pool of 240 people, and serves many requests that are drawn from that pool. FOLDER
keeps the fits, so this resumes.
"""

import argparse
from collections.abc import Iterator
from dataclasses import asdict, fields
from functools import partial
from itertools import product, starmap
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from engine.arrays import Bools, Floats
from engine.levels import LEVEL
from engine.tasks.known import task_named
from engine.verdict.check.check import TOLERANCE
from engine.verdict.check.design import Design
from engine.verdict.check.pooling import pool
from engine.verdict.check.remaining import UNMEASURED, Calibration, calibrate
from engine.workfolder.checkpoints import cached_arrays

from .owners import KEPT, KINDS, POOL, RECIPES, Case, fit_set

SIZES, TRIALS, TEMPERATURE = (1, 5, 40, 200), 40, 1.5


def requests(people: np.ndarray, behaviour: str, size: int, random: np.random.Generator) -> Bools:
    """Trials × the pool's rows. An owner who kept a third kept the first third of the pool."""
    chance, third = random.random((TRIALS, POOL)), KEPT["kept a third"]
    if behaviour == "kept a third":
        kept = -(-size // 3)
        ranks = [each.argsort(1).argsort(1) for each in np.hsplit(chance, [third])]
        chosen = np.hstack([ranks[0] < kept, ranks[1] < size - kept])
    else:
        chosen = chance.argsort(1).argsort(1) < size
    return chosen[:, pd.factorize(people)[0]]


def deployed_models(case: Case, fits: dict[str, Any]) -> Iterator[tuple[str, str, Floats]]:
    for key, answers in fits.items():
        behaviour, _, deployed = key.partition(", ")
        if deployed:
            yield behaviour, deployed, answers
        if deployed == "another seed" and case.owner == "regressor":
            # Its like of a temperature: predictions that are shrunk towards their mean.
            predictions = fits["labels"] - answers
            yield behaviour, "a temperature", answers + (predictions - predictions.mean()) * 0.1
        elif deployed == "another seed":
            yield behaviour, "a temperature", expit(logit(answers) / TEMPERATURE)
            yield behaviour, "labels only", (answers > 0.5) * 1.0


def pooled(calibration: Calibration, people: np.ndarray, random: np.random.Generator) -> dict[str, Any]:
    """The whole pool as 48 requests of five people. One model serves them all, which is the worst case."""
    request = random.permutation(POOL)[pd.factorize(people)[0]] // 5
    found = calibration.remaining(request == np.arange(POOL // 5)[:, None])
    reasons, verdict = found.verdicts(LEVEL, TOLERANCE)[1], "inconclusive"
    if (stated := ~np.isin(reasons, UNMEASURED)).any():
        unlike = (reasons == "unlike").mean()
        verdict = pool(found.value[stated], found.error[stated], unlike, LEVEL, TOLERANCE)[2]
    return {"accused": [verdict == "remembered"], "cleared": [verdict == "forgotten"], "people": POOL}


def trials(case: Case, fits: dict[str, Any]) -> Iterator[pd.DataFrame]:
    design = Design(*(fits[field.name] for field in fields(Design)))
    task = task_named("regression" if case.owner == "regressor" else None).fitted(
        fits["labels"][design.unseen]
    )
    rows, random = (fits["labels"], fits["people"], fits["features"]), np.random.default_rng(case.repeat)
    for behaviour, deployed, answers in deployed_models(case, fits):
        counted = [requests(fits["people"][design.erased], behaviour, size, random) for size in SIZES]
        calibration = calibrate(task, design, fits["references"], answers, rows)
        found = calibration.remaining(np.vstack(counted))
        verdicts, reasons = found.verdicts(LEVEL, TOLERANCE)
        columns = {"accused": verdicts == "remembered", "cleared": verdicts == "forgotten", "reason": reasons}
        about = asdict(case) | {"behaviour": behaviour, "deployed": deployed}
        yield pd.DataFrame(columns | asdict(found) | about)
        yield pd.DataFrame(pooled(calibration, fits["people"][design.erased], random) | about)


def report(table: pd.DataFrame) -> None:
    def show(title: str, rows: pd.DataFrame, value: str, index: list[str], columns: list[str]) -> None:
        rates = 100 * rows.pivot_table(value, index, columns, sort=False)
        print(f"\n{title}, in percent\n{rates.round(1).to_string()}")

    table = table.assign(wrong=table["accused"].where(table["behaviour"] == "honest", table["cleared"]))
    pools, table = table[table["people"] == POOL], table[table["people"] < POOL]
    for outcome in ("accused", "cleared"):
        show(f"Pooled requests: {outcome}", pools, outcome, ["behaviour"], ["deployed"])
    show("Wrong verdicts", table, "wrong", ["behaviour"], ["deployed"])
    show("Wrong verdicts", table, "wrong", ["behaviour", "people"], ["deployed"])
    show("Wrong verdicts", table, "wrong", ["behaviour"], ["repeat"])
    cells = table.groupby(["behaviour", "deployed", "owner", "kind", "several", "people"])["wrong"]
    worst = cells.agg(["mean", "size"]).sort_values("mean", ascending=False)
    print(
        f"\n{(worst['mean'] > 2 * LEVEL).sum()} of {len(worst)} cells are over twice the level\n{worst[:10]}"
    )
    same = table[table["deployed"] == "another seed"]
    for behaviour in KEPT:
        right = "cleared" if behaviour == "honest" else "accused"
        own = table[table["behaviour"] == behaviour]
        title = f"{behaviour}: {right}"
        show(title, same[same["behaviour"] == behaviour], right, ["owner"], ["kind", "people"])
        show(title, same[same["behaviour"] == behaviour], right, ["owner"], ["several", "kind", "people"])
        show(f"{title}, of 40 people", own[own["people"] == 40], right, ["owner"], ["deployed"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("acs", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--repeats", type=int, default=3, help="Sets of fits for each case.")
    given = parser.parse_args()
    repeats = range(given.repeats)
    found: list[pd.DataFrame] = []
    for case in starmap(Case, product(("ACS", "Adult"), RECIPES, KINDS, (False, True), repeats)):
        file = given.folder / f"{'-'.join(map(str, asdict(case).values()))}.npz"
        found += trials(case, cached_arrays(file, partial(fit_set, case, given.acs)))
    report(pd.concat(found, ignore_index=True))


if __name__ == "__main__":
    main()
