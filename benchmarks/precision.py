"""Whether surrogates in bfloat16 mislead: `python -m benchmarks.precision [CIFAR10_FOLDER]`.

Verdicts: owners who train in float32 are judged against surrogates of each precision, as in `verdicts`.
Rankings: one half of a float32 study's surrogates is set against the other half, in each precision.
The models are `quick`'s or, given the images, the built-in CNN.
"""

import sys
from dataclasses import replace
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import unlearn_audit
from engine.progress import SILENT
from engine.study.assignments import assignments

from .verdicts import ALIKE, Bench, learner_of, rates

PRECISIONS = ("float32", "bfloat16")
SEEDS = 5
LEAN = {
    "train.models": 256,
    "forget.sizes": [],
    "unlearn.methods": ["ga"],
    "unlearn.etas": [0.5],
    "audit.protocols": ["random"],
    "audit.repeats": 30,
}
CNN = {
    "data.subsample": 2000,
    "data.validation": 500,
    "model.kind": "cnn",
    "train.epochs": 10,
    "train.learning_rate": 0.02,
    "unlearn.epochs": 4,
    "unlearn.etas": [0.5],
}


def verdicts(method: str, seed: int, recipe: dict[str, object]) -> dict[tuple[str, str], dict[str, float]]:
    overrides = [f"{key}={value}" for key, value in assignments(recipe | {"seed": seed})]
    learners = {each: learner_of(*overrides, f"train.precision={each}") for each in PRECISIONS}
    exact = learners["float32"]
    rate = exact.calibrate(method, exact.train(exact.pilots(), SILENT).weights).rate
    bench = Bench(exact, method, rate, np.random.default_rng(seed))
    owners = bench.responses(bench.owners(exact.data.split.retained, exact.data.membership.size, ALIKE))
    setups = {name: replace(bench, learner=learner).setup() for name, learner in learners.items()}
    return {
        (method, name): rates(each, owners, each.cube.probes.having("copy")) for name, each in setups.items()
    }


def rankings(recipe: dict[str, object]) -> pd.DataFrame:
    halves = {}
    with TemporaryDirectory() as folder:
        for name in PRECISIONS:
            settings = LEAN | recipe | {"train.precision": name}
            with unlearn_audit.run("quick", settings, name=name, results=folder, progress=False) as study:
                columns = "advantage_steady_a AS a, advantage_steady_b AS b"
                halves[name] = study.sql(f"SELECT {columns} FROM sample_halves ORDER BY sample")

    def agreement(one: pd.Series, other: pd.Series) -> dict[str, float]:
        tops = {f"top {percent}% shared": len(one) * percent // 100 for percent in (1, 5)}
        shared = {
            name: one.nlargest(n).index.isin(other.nlargest(n).index).mean() for name, n in tops.items()
        }
        return shared | {"rank correlation": one.corr(other, "spearman")}

    rows = {
        name: pd.DataFrame(
            agreement(halves["float32"][one], halves[name][other]) for one, other in ("ab", "ba")
        ).mean()
        for name in PRECISIONS
    }
    return pd.DataFrame(rows).T


def main() -> None:
    recipe: dict[str, object] = {**CNN, "data.source": sys.argv[1]} if sys.argv[1:] else {}
    for method in ("ga", "salun"):
        table = pd.concat(pd.DataFrame(verdicts(method, seed, recipe)).T for seed in range(SEEDS))
        print(table.groupby(level=[0, 1], sort=False).mean().round(3).to_string(), flush=True)
    print(rankings(recipe).round(3).to_string())


if __name__ == "__main__":
    main()
