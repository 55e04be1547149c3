"""How far the automatic strength moves from seed to seed, with and without the retrained pilots' target.

python -m benchmarks.strength methods --seeds 8
"""

import argparse
from functools import cache, partial

import pandas as pd

from engine.data.preparation import prepare
from engine.errors import UserError
from engine.models.learner import Outcome, Request, Weights
from engine.models.networks import NetworkLearner
from engine.models.unlearning.methods import find_method
from engine.models.unlearning.strength import calibrate
from engine.progress import SILENT
from engine.study.loading import load_study
from engine.study.paths import short_name
from engine.study.surrogates import SurrogateStudy


def unlearned(learner: NetworkLearner, weights: Weights, method: str, rate: float | None) -> Outcome:
    pilots, forget = learner.pilots(), learner.data.split.forget
    if rate == 0:
        return learner.respond(pilots, weights, forget)
    try:
        return learner.unlearn(pilots, weights, Request(method, (1.0,), rate, forget, forget, 0), SILENT)[1]
    except UserError:  # It diverged, which `calibrate` knows by the margins.
        before = learner.respond(pilots, weights, forget)
        before.responses.fill(float("nan"))
        return before


def rates(study: SurrogateStudy) -> dict[tuple[str, str], float | None]:
    data = prepare(study.data, study.forget, study.secrets, seed=study.seed, share=study.train.share)
    learner = NetworkLearner(study, data)
    weights = learner.train(learner.pilots(), SILENT).weights
    targets = {"validation only": None, "and retrained": unlearned(learner, weights, "retrain", None)}
    found = {}
    for method in study.unlearn.methods:
        if start := find_method(method).published_rate:
            at_rate = cache(partial(unlearned, learner, weights, method))
            for name, retrained in targets.items():
                found[short_name(method), name] = calibrate(method, at_rate, start, retrained).rate
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study")
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    options = parser.parse_args()
    by_seed = {}
    for seed in range(options.seeds):
        study, _ = load_study(options.study, [*options.set, f"seed={seed}"])
        assert isinstance(study, SurrogateStudy)
        by_seed[seed] = rates(study)
    table = pd.DataFrame(by_seed)
    table["largest / smallest"] = table.max(axis=1) / table.min(axis=1)
    print(table.to_string(float_format="{:.3g}".format))


if __name__ == "__main__":
    main()
