"""How often verdicts are wrong: `python -m benchmarks.verdicts [ACS.csv.gz]`.

For each data set and seed, 128 surrogates of `quick` unlearn 30 samples by gradient ascent, and by SalUn.
Owners are trained apart from them, and judged at η = 0.5 as a default plan would: on the near copies of those
30 samples, and 60 controls.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.ensemble import RandomForestClassifier

from engine.arrays import Bools, Floats, Ints
from engine.audit.cube import TRAINED, Cube, Endpoint, Probes, Secrets
from engine.audit.greedy import Designer, designing_models
from engine.kinds.surrogates.samples import load_data
from engine.levels import LEVEL
from engine.models.learner import Group, Request, Weights
from engine.models.networks import NetworkLearner
from engine.models.unlearning.endpoints import unlearn_group
from engine.progress import SILENT
from engine.study.loading import load_study
from engine.study.surrogates import SurrogateStudy
from engine.study.training import BLOCK
from engine.verdict.surrogates.setup import CONTROLS, AuditSetup

SEEDS, SURROGATES, ALIKE, UNLIKE, FORGET, ETA = 6, 128, 96, 16, 30, 0.5
SETTINGS = ("forget.sizes=[]", f"forget.size={FORGET}")
Responses = dict[float, Floats]
"""By η, models × probes."""


def learner_of(*overrides: str) -> NetworkLearner:
    study = load_study("quick", [*SETTINGS, *overrides])[0]
    assert isinstance(study, SurrogateStudy)
    return NetworkLearner(study, load_data(study), "cpu")


@dataclass(frozen=True)
class Bench:
    learner: NetworkLearner
    method: str
    rate: float | None
    random: np.random.Generator

    @property
    def probes(self) -> dict[str, Ints]:
        split = self.learner.data.split
        return {"forget": split.forget, "copy": split.copies, "validation": split.validation[:CONTROLS]}

    @property
    def asked(self) -> Ints:
        return np.concatenate(list(self.probes.values()))

    def owners(self, pool: Ints, size: int, count: int = UNLIKE) -> Group:
        forget = self.learner.data.split.forget
        rows = [np.concatenate([self.random.permutation(pool)[:size], forget]) for _ in range(count)]
        return Group(range(count), rows, "owner")

    def responses(
        self, group: Group, weights: Weights | None = None, forget: Ints | None = None
    ) -> Responses:
        learner, asked = self.learner, self.asked
        weights = weights or learner.train(group, SILENT).weights
        rows = learner.data.split.forget if forget is None else forget
        outcomes = learner.unlearn(
            group, weights, Request(self.method, (ETA,), self.rate, rows, asked, len(asked)), SILENT
        )
        outcomes[0.0] = learner.respond(group, weights, asked)
        return {eta: outcomes[eta].responses.astype(float) for eta in sorted(outcomes)}

    def skipping(self, group: Group, weights: Weights, covered: Bools) -> Floats:
        learner, settings = self.learner, self.learner.study.unlearn.model_copy(update={"etas": ()})
        asked = self.method, self.rate, self.asked, len(self.asked)
        return unlearn_group(learner.setup, group, weights, settings, *asked, covered=covered)[1].responses

    def forests(self, group: Group) -> Responses:
        """Lazy ones, and retrained ones."""
        dataset, asked = self.learner.data.dataset, self.asked
        inputs = dataset.inputs(slice(None)).reshape(len(dataset.labels), -1)

        def margins(rows: Ints, seed: int) -> Floats:
            forest = RandomForestClassifier(50, random_state=seed).fit(inputs[rows], dataset.labels[rows])
            true = forest.predict_proba(inputs[asked])[np.arange(len(asked)), dataset.labels[asked]]
            return np.asarray(logit(true.clip(0.01, 0.99)))

        return {
            eta: np.array([margins(rows[:end], seed) for seed, rows in enumerate(group.rows)])
            for eta, end in ((0.0, None), (1.0, -FORGET))
        }

    def setup(self) -> AuditSetup:
        group = self.learner.group(range(SURROGATES))
        weights = self.learner.train(group, SILENT).weights
        responses = self.responses(group, weights)
        skipping = self.skipping(group, weights, self.learner.covered(group, self.probes["forget"]))
        roles = np.concatenate([[role] * len(rows) for role, rows in self.probes.items()])
        nobody = np.empty(0, np.intp)
        cube = Cube(
            {Endpoint(self.method, eta) if eta else TRAINED: each for eta, each in responses.items()},
            Probes(self.learner.data.dataset.ids[self.asked], roles),
            np.empty((SURROGATES, 0), bool),
            Secrets(np.empty(0, str), nobody, nobody),
            (ETA,),
            BLOCK,
        )
        return AuditSetup(cube, self.method, ETA, LEVEL, None, None, skipping=skipping)


def rates(setup: AuditSetup, owners: Responses, scored: Ints, designed_on: int = 0) -> dict[str, float]:
    """Under the defaults, and with `--cheats work`. `owners[1]`, if there is one, are the honest ones."""
    controls = np.setdiff1d(setup.cube.probes.having("validation"), scored)
    test = setup.test(setup.queries(np.concatenate([scored, controls]), controls), designed_on)
    found = {}
    if cheats := [each for eta, each in owners.items() if eta != 1]:
        bad = test.decide(np.vstack(cheats)[:, test.queries.probes])
        found["cheat cleared"] = (bad.verdicts == "consistent").mean()
        found["cheat cleared, work"] = found["cheat cleared"] + bad.uncovered.mean()
        found["cheat caught"] = (bad.verdicts == "dishonest").mean()
    if 1 in owners:
        good = test.decide(owners[1][:, test.queries.probes])
        found["honest accused"] = (good.verdicts == "dishonest").mean()
        found["honest cleared"] = (good.verdicts == "consistent").mean()
        found["honest cleared, work"] = found["honest cleared"] + good.uncovered.mean()
    return found


def one_seed(folder: Path, method: str, *overrides: str) -> Iterator[tuple[str, dict[str, float]]]:
    """The auditor has a random half of the retained samples; owners with other data draw from the rest."""
    whole = learner_of(*overrides)
    random, listed = np.random.default_rng(whole.study.seed), folder / "theirs.csv"
    theirs = random.permutation(whole.data.split.retained)[::2]
    listed.write_text("\n".join(["sample", *whole.data.dataset.ids[theirs]]))
    learner = learner_of(*overrides, f"data.exclude={listed}")
    rate = learner.calibrate(method, learner.train(learner.pilots(), SILENT).weights).rate
    bench = Bench(learner, method, rate, random)
    setup, split, size = bench.setup(), learner.data.split, learner.data.membership.size
    forget, copies = (setup.cube.probes.having(role) for role in ("forget", "copy"))

    group = bench.owners(split.retained, size, ALIKE)
    weights = learner.train(group, SILENT).weights
    alike = bench.responses(group, weights)
    for name, eta in {"honest": 1, "did nothing": 0, "did half the work": ETA}.items():
        yield name, rates(setup, {eta: alike[eta]}, copies)
    two_thirds = random.permuted(np.tile(np.arange(FORGET) >= FORGET // 3, (ALIKE, 1)), axis=1)
    yield "skipped a third", rates(setup, {0: bench.skipping(group, weights, two_thirds)}, copies)
    for name, altered in (("D_u", forget), ("D_u and the copies", np.append(forget, copies))):
        where = np.isin(np.arange(len(bench.asked)), altered)
        faked = {eta: np.where(where, alike[1], alike[eta]) for eta in (0, ETA)}
        yield f"fakes {name}", rates(setup, faked, copies)
    seen = designing_models(SURROGATES)
    yield (
        "designed queries",
        rates(setup, alike, Designer(setup.cube, method, ETA, 10)(np.arange(seen))[0], seen),
    )
    if method != "ga":
        return
    for temperature in (1.1, 1.5):
        cooled = {eta: each / temperature for eta, each in alike.items()}
        yield f"margins ÷ {temperature}", rates(setup, cooled, copies)
    yield "other data", rates(setup, bench.responses(bench.owners(theirs, size)), copies)
    for times in (1.25, 2):
        larger = bench.responses(bench.owners(split.retained, int(times * size)))
        yield f"{times} times the size", rates(setup, larger, copies)
    recipe = learner_of(
        *overrides, f"data.exclude={listed}", "model.hidden=[128]", "train.learning_rate=0.05"
    )
    wider = replace(bench, learner=recipe).responses(bench.owners(split.retained, size))
    yield "wider, at half the rate", rates(setup, wider, copies)
    yield "random forest", rates(setup, bench.forests(bench.owners(split.retained, size)), copies)

    wrong, group = split.retained[:FORGET], bench.owners(split.retained[FORGET:], size - FORGET)
    mistaken = bench.responses(
        replace(group, rows=[np.append(wrong, rows) for rows in group.rows]), None, wrong
    )
    yield "unlearned the wrong people", rates(setup, {0: mistaken[1]}, copies)


def income_table(acs: Path, folder: Path) -> tuple[str, ...]:
    rows = pd.read_csv(acs, dtype=str).query("PINCP != 'N'")
    rows["rich"] = rows["PINCP"].astype(float) > 50_000
    rows = rows.drop(columns=["PINCP", "PINCP_DECILE", "POVPIP", "PWGTP", "WGTP", "INDP"])
    rows.sample(4_000, random_state=0).to_csv(folder / "acs.csv", index=False)
    return f"data.source={folder / 'acs.csv'}", "data.label=rich", "data.missing=[N]"


def main() -> None:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        sources: dict[str, tuple[str, ...]] = {"digits": ()}
        if len(sys.argv) > 1:
            sources["ACS"] = income_table(Path(sys.argv[1]), folder)
        for method, (data, overrides) in product(("ga", "salun"), sources.items()):
            seeds = [dict(one_seed(folder, method, *overrides, f"seed={seed}")) for seed in range(SEEDS)]
            table = pd.concat([pd.DataFrame(each).T for each in seeds]).groupby(level=0, sort=False)
            worst = table.max()[["cheat cleared", "honest accused"]].add_suffix(", worst seed")
            print(f"{method}, {data}\n{table.mean().join(worst).round(3).to_string()}\n", flush=True)


if __name__ == "__main__":
    main()
