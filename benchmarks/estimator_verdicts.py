"""Verdicts on forests that their owners trained apart: `python -m benchmarks.estimator_verdicts ACS FOLDER`.

The study has 128 references. Each owner reads the training table with pandas and fits the example pipeline
on all of it, less those of the 40 requested rows that it deletes. FOLDER keeps the study, so this resumes.
"""

import argparse
import runpy
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import logit

import unlearn_audit
from engine.arrays import Floats
from engine.store.reader import Results
from engine.verdict.ask.queries import plan_queries
from engine.verdict.surrogates.plan import CONTROL, AuditPlan, Choice, make_plan
from engine.verdict.surrogates.setup import Terms, open_setup
from engine.workfolder.checkpoints import cached_arrays

from .acs_owner import DELETED, EXAMPLES, ID, LABEL, write_study

KEPT = {"retrained": 0, "kept a third": 13, "kept half": 20, "deleted nobody": DELETED}


def owners_responses(folder: Path, plan: AuditPlan, kept: int, owners: int) -> dict[str, Floats]:
    """Owners × the plan's queries, in margins."""
    train, asked = pd.read_csv(folder / "train.csv", index_col=ID), plan_queries(plan).rows
    build = runpy.run_path(str(EXAMPLES / "forest.py"))["build"]
    random, labels, found = np.random.default_rng(kept), [int(str(each.label)) for each in plan.queries], []
    for _ in range(owners):
        rows = train.drop(random.permutation(train.index[:DELETED].to_numpy())[kept:])
        model = build(int(random.integers(2**31))).fit(rows.drop(columns=LABEL), rows[LABEL])
        found.append(model.predict_proba(asked)[np.arange(len(labels)), labels])
    return {"margins": logit(found)}


def judge(folder: Path, owners: int) -> None:
    with Results(folder / "forest.duckdb") as results:
        plan, _ = make_plan(results, Terms(), Choice(), str(folder / "study.toml"))
        setup = open_setup(results, plan.terms(Terms()))
    asked = setup.find(plan.ids)
    test = setup.test(setup.queries(asked, setup.find(plan.having(CONTROL))))
    print(f"calibrated: {plan.calibrated}; queries on D_u itself: {len(plan.having('forget'))}")
    for name, kept in KEPT.items():
        make = partial(owners_responses, folder, plan, kept, owners)
        margins = cached_arrays(folder / f"owners-{kept}-{owners}.npz", make)["margins"]
        decided = test.decide(setup.cube.task.clip(margins[:, asked.argsort()]))
        counts = Counter(decided.verdicts.tolist())
        print(
            f"{name}, of {owners}: {dict(counts)}; {decided.uncovered.sum()} more with --cheats work",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("acs", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--owners", type=int, default=100, help="Of each kind.")
    arguments = parser.parse_args()
    if not (arguments.folder / "forest.duckdb").exists():
        study = write_study(arguments.acs, arguments.folder, f"{EXAMPLES / 'forest.py'}:build")
        sizes = {"train.models": 16, "verdict.references": 128}
        unlearn_audit.run(study, sizes, name="forest", results=arguments.folder).close()
    judge(arguments.folder, arguments.owners)


if __name__ == "__main__":
    main()
