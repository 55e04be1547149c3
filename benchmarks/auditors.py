"""Samples found by each auditor, against the number of surrogates and against CPU time.

python -m benchmarks.auditors results/quick.duckdb

The study's surrogates are cut into disjoint runs of each size, and figures are means over up to four runs.
Runs share the study's data, forget set and guide, and no model or membership bit. CPU time is that of the
study's own training and unlearning, scaled to the run, plus the guide's where it is used, plus the scoring.
"""

import argparse
import time
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from engine.audit.advantage import mean_advantages
from engine.audit.auditors.choice import AUDITORS, auditor_of
from engine.audit.batches import Memberships
from engine.audit.cube import Cube
from engine.audit.protocols import Choice, Plan
from engine.audit.significance import q_values
from engine.levels import LEVEL
from engine.reading.surrogates import stored_audit
from engine.reading.view import View, completed
from engine.store.reader import Results

MOST_RUNS = 4


def measure(cube: Cube, plan: Plan, models: int, decoys: int) -> dict[str, float]:
    found, tops, means, started = [], [], [], time.process_time()
    for run in range(min(cube.models // models, MOST_RUNS)):
        rows = slice(run * models, (run + 1) * models)
        responses = {endpoint: values[rows] for endpoint, values in cube.responses.items()}
        part = replace(cube, responses=responses, member=cube.member[rows])
        auditor = auditor_of(part, plan)
        real = mean_advantages(auditor, Memberships.secrets(part))
        null = mean_advantages(auditor, Memberships.decoys(part, decoys, run))
        found.append((q_values(real, null) < LEVEL).sum())
        means.append(np.nanmean(real))
        tops.append(set(np.argsort(-real, kind="stable")[: max(1, len(real) // 100)]))
    shared = [len(one & other) / len(one) for one, other in combinations(tops, 2)]
    return {
        "advantage": float(np.mean(means)),
        "found": float(np.mean(found)),
        "top 1% shared": float(np.mean(shared)) if shared else np.nan,
        "scoring, s": (time.process_time() - started) / len(found),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("study", type=Path)
    parser.add_argument(
        "--model-seconds", type=float, help="CPU seconds a surrogate; else the study's timings."
    )
    parser.add_argument(
        "--guide-seconds", type=float, help="CPU seconds of the guide; else those of 32 surrogates."
    )
    arguments = parser.parse_args()
    with Results(arguments.study) as study:
        cube, (plan,) = stored_audit(study, completed(study, View()))
        timings, decoys = study.record.timings, study.record.settings.audit.decoys
    each = arguments.model_seconds or (timings["train"] + timings["unlearn"]) / cube.models
    rows = {}
    for name in AUDITORS:
        for models in (size for size in (32, 64, 128, 256, 512, 1024) if size <= cube.models):
            row = measure(cube, replace(plan, auditor=Choice(name)), models, decoys)
            guide = (arguments.guide_seconds or 32 * each) * (name == "guided")
            rows[name, models] = row | {"in all, s": models * each + guide + row["scoring, s"]}
    print(pd.DataFrame(rows).T.round(3).to_string())


if __name__ == "__main__":
    main()
