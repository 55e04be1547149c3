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
from engine.arrays import Floats, Strings
from engine.store.reader import Results
from engine.verdict.surrogates.setup import CONTROLS, Terms, open_setup
from engine.workfolder.checkpoints import cached_arrays

from .acs_owner import DELETED, EXAMPLES, ID, LABEL, ROWS, write_study

KEPT = {"retrained": 0, "kept 10": 10, "lazy": DELETED}


def owners_responses(folder: Path, ids: Strings, kept: int, owners: int) -> Floats:
    """Owners × `ids`, in margins."""
    train, test = (pd.read_csv(folder / name, index_col=ID) for name in ("train.csv", "test.csv"))
    asked, build = pd.concat([train, test]).loc[ids], runpy.run_path(str(EXAMPLES / "forest.py"))["build"]
    random, found = np.random.default_rng(kept), []
    for _ in range(owners):
        rows = train.drop(random.permutation(train.index[:DELETED].to_numpy())[kept:])
        model = build(int(random.integers(2**31))).fit(rows.drop(columns=LABEL), rows[LABEL])
        found.append(model.predict_proba(asked.drop(columns=LABEL))[np.arange(len(ids)), asked[LABEL]])
    return np.asarray(logit(found))


def judge(folder: Path, owners: int) -> None:
    with Results(folder / "forest.duckdb") as results:
        setup = open_setup(results, Terms(train_size=ROWS))
    probes, random = setup.cube.probes, np.random.default_rng(0)
    for name, kept in KEPT.items():
        make = partial(owners_responses, folder, probes.ids[probes.roles != "retained"], kept, owners)
        saved = cached_arrays(folder / f"owners-{kept}-{owners}.npz", lambda: {"margins": make()})  # noqa: B023
        found: Counter[str] = Counter()
        for margins in setup.cube.scale.clip(saved["margins"]):
            # As `plan` draws them by default: 30 forgotten people are scored, and the rest only checked.
            people = random.permutation(probes.having("forget"))
            asked = np.append(people, random.choice(probes.having("validation"), CONTROLS, replace=False))
            audit = setup.test(setup.queries(asked, asked[30:]))
            found.update(map(str, audit.decide(margins[None, audit.queries.probes]).verdicts))
        print(f"{name}, of {owners}: {dict(found.most_common())}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("acs", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--owners", type=int, default=100, help="Of each kind.")
    arguments = parser.parse_args()
    if not (arguments.folder / "forest.duckdb").exists():
        study = write_study(arguments.acs, arguments.folder, f"{EXAMPLES / 'forest.py'}:build")
        sizes = {"train.models": 64, "verdict.references": 128}
        unlearn_audit.run(study, sizes, name="forest", results=arguments.folder).close()
    judge(arguments.folder, arguments.owners)


if __name__ == "__main__":
    main()
