"""How often verdicts are wrong: `python -m benchmarks.verdicts [ACS.csv.gz]`.

For each data set and seed, 128 surrogates of `quick` unlearn 30 samples by gradient ascent. Owners of each
kind are trained apart from them, and judged at η = 0.5 on those 30 samples and 60 controls.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.ensemble import RandomForestClassifier

from engine.arrays import Floats, Ints
from engine.audit.cube import TRAINED, Cube, Endpoint, Probes, Secrets
from engine.audit.greedy import Designer, designing_models
from engine.kinds.surrogates.samples import load_data
from engine.models.learner import Group, Learner, Request
from engine.models.networks import NetworkLearner
from engine.progress import SILENT
from engine.study.loading import load_study
from engine.study.surrogates import SurrogateStudy
from engine.study.training import BLOCK
from engine.verdict.surrogates.setup import CONTROLS, LEVEL, AuditSetup, widening

SEEDS, SURROGATES, OWNERS, FORGET, ETA = 5, 128, 32, 30, 0.5
SETTINGS = ("unlearn.methods=[ga]", "forget.sizes=[]", "forget.copies=1", f"forget.size={FORGET}")
Responses = dict[float, Floats]
"""By η, models × probes."""


def learner_of(*overrides: str) -> Learner:
    study = load_study("quick", [*SETTINGS, *overrides])[0]
    assert isinstance(study, SurrogateStudy)
    return NetworkLearner(study, load_data(study), "cpu")


@dataclass(frozen=True)
class Bench:
    learner: Learner
    rate: float | None
    random: np.random.Generator

    @property
    def probes(self) -> dict[str, Ints]:
        split = self.learner.data.split
        return {"forget": split.forget, "copy": split.copies, "validation": split.validation[:CONTROLS]}

    @property
    def asked(self) -> Ints:
        return np.concatenate(list(self.probes.values()))

    def owners(self, pool: Ints, size: int) -> Group:
        forget = self.learner.data.split.forget
        rows = [np.concatenate([self.random.permutation(pool)[:size], forget]) for _ in range(OWNERS)]
        return Group(range(OWNERS), rows, "owner")

    def responses(self, group: Group, *forgotten: Ints) -> list[Responses]:
        """After unlearning D_u, and then after unlearning each of `forgotten` in its place."""
        learner, asked = self.learner, self.asked
        weights = learner.train(group, SILENT).weights
        trained = {0.0: learner.respond(group, weights, asked)}
        found = []
        for rows in (learner.data.split.forget, *forgotten):
            request = Request("ga", (ETA,), self.rate, rows, asked, len(asked))
            outcomes = trained | learner.unlearn(group, weights, request, SILENT)
            found.append({eta: outcome.margins.astype(float) for eta, outcome in outcomes.items()})
        return found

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
        (responses,) = self.responses(self.learner.group(range(SURROGATES)))
        roles = np.concatenate([[role] * len(rows) for role, rows in self.probes.items()])
        nobody = np.empty(0, np.intp)
        cube = Cube(
            {Endpoint("ga", eta) if eta else TRAINED: each for eta, each in responses.items()},
            Probes(self.learner.data.dataset.ids[self.asked], roles),
            np.empty((SURROGATES, 0), bool),
            Secrets(np.empty(0, str), nobody, nobody),
            (ETA,),
            BLOCK,
        )
        return AuditSetup(cube, "ga", ETA, LEVEL, None, None)


def rates(setup: AuditSetup, owners: Responses, scored: Ints, designed_on: int = 0) -> dict[str, float]:
    """With the checks, and by the score alone. `owners[1]`, if there is one, are the honest ones."""
    controls = np.setdiff1d(setup.cube.probes.having("validation"), scored)
    test = setup.test(setup.queries(np.concatenate([scored, controls]), controls), designed_on)
    found = {}
    cheats = np.vstack([each for eta, each in owners.items() if eta != 1])
    bad = test.decide(cheats[:, test.queries.probes])
    found["dishonest cleared"] = (bad.verdicts == "consistent").mean()
    found["… by the score alone"] = ((bad.p_honest > LEVEL) & (bad.p_etas[ETA] <= LEVEL)).mean()
    found["dishonest caught"] = (bad.verdicts == "dishonest").mean()
    if 1 in owners:
        good = test.decide(owners[1][:, test.queries.probes])
        found["honest accused"] = (good.verdicts == "dishonest").mean()
        found["… by its score alone"] = ((good.p_honest <= LEVEL) & (good.p_etas[ETA] > LEVEL)).mean()
        found["honest cleared"] = (good.verdicts == "consistent").mean()
        found["honest, someone named"] = (good.p_people <= LEVEL).any(1).mean()
    return found


def one_seed(folder: Path, *overrides: str) -> Iterator[tuple[str, dict[str, float]]]:
    """The auditor has a random half of the retained samples; owners with other data draw from the rest."""
    whole = learner_of(*overrides)
    random, listed = np.random.default_rng(whole.study.seed), folder / "theirs.csv"
    theirs = random.permutation(whole.data.split.retained)[::2]
    listed.write_text("\n".join(["sample", *whole.data.dataset.ids[theirs]]))
    learner = learner_of(*overrides, f"data.exclude={listed}")
    pilots = learner.pilots()
    assert pilots is not None
    bench = Bench(learner, learner.calibrate("ga", learner.train(pilots, SILENT).weights).rate, random)
    setup, split, size = bench.setup(), learner.data.split, learner.data.membership.size
    forget, copies = (setup.cube.probes.having(role) for role in ("forget", "copy"))

    alike, partial = bench.responses(bench.owners(split.retained, size), split.forget[FORGET // 3 :])
    yield "alike", rates(setup, alike, forget)
    yield "alike, near copies", rates(setup, alike, copies)
    seen = designing_models(SURROGATES)
    yield (
        "alike, designed",
        rates(setup, alike, Designer(setup.cube, "ga", ETA, 10)(np.arange(seen))[0], seen),
    )
    for temperature in (1.1, 1.5):
        cooled = {eta: each / temperature for eta, each in alike.items()}
        yield f"margins ÷ {temperature}", rates(setup, cooled, forget)
    (other,) = bench.responses(bench.owners(theirs, size))
    yield "other data", rates(setup, other, forget)
    yield "other data, declared", rates(replace(setup, widening=widening(0.5)), other, forget)
    for times in (1.25, 2):
        (larger,) = bench.responses(bench.owners(split.retained, int(times * size)))
        yield f"{times} times the size", rates(setup, larger, forget)
    recipe = learner_of(
        *overrides, f"data.exclude={listed}", "model.hidden=[128]", "train.learning_rate=0.05"
    )
    (wider,) = replace(bench, learner=recipe).responses(bench.owners(split.retained, size))
    yield "wider, at half the rate", rates(setup, wider, forget)
    yield "random forest", rates(setup, bench.forests(bench.owners(split.retained, size)), forget)

    wrong, group = split.retained[:FORGET], bench.owners(split.retained[FORGET:], size - FORGET)
    _, mistaken = bench.responses(replace(group, rows=[np.append(wrong, rows) for rows in group.rows]), wrong)
    yield "unlearned the wrong people", rates(setup, {0: mistaken[1]}, forget)
    yield "kept a third of the people", rates(setup, {0: partial[1]}, forget)
    for name, altered in (("D_u", forget), ("D_u and all near it", np.append(forget, copies))):
        faked = {ETA: np.where(np.isin(np.arange(len(bench.asked)), altered), alike[1], alike[ETA])}
        yield f"alters {name}", rates(setup, faked, forget)
        yield f"alters {name}, near copies", rates(setup, faked, copies)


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
        for data, overrides in sources.items():
            seeds = [dict(one_seed(folder, *overrides, f"seed={seed}")) for seed in range(SEEDS)]
            table = pd.concat([pd.DataFrame(each).T for each in seeds]).groupby(level=0, sort=False)
            worst = table.max()[["dishonest cleared", "honest accused"]].add_suffix(", worst seed")
            print(f"{data}, {SEEDS} seeds\n{table.mean().join(worst).round(3).to_string()}\n", flush=True)


if __name__ == "__main__":
    main()
