"""How often verdicts are wrong on models that the study never saw: `python -m benchmarks.verdicts`.

Each study is `quick` with gradient ascent. Its owners are trained here, from other seeds.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from engine.arrays import Floats, Ints
from engine.audit.greedy import Designer, designing_models
from engine.data.preparation import StudyData
from engine.kinds.launch import launch
from engine.kinds.surrogates.samples import load_data
from engine.models.training.setup import Group, Setup
from engine.models.training.trainer import train_group
from engine.models.unlearning.endpoints import unlearn_group
from engine.store.reader import Results
from engine.study.loading import load_study
from engine.study.surrogates import SurrogateStudy
from engine.verdict.ranking import decide, estimate_eta
from engine.verdict.setup import AuditSetup, Terms, open_setup, widening
from engine.workfolder.job import Job

OWNERS, QUERY_SETS, BUDGET, SPLITS = 256, 20, 30, 12
ETA, HARD_ETA = 0.5, 0.9
SETTINGS = (
    "train.models=256", "unlearn.methods=[ga]", "forget.sizes=[]", "forget.copies=2",
    "audit.protocols=[forget]", "audit.repeats=1", "audit.max_budget=1", "audit.decoys=1000",
    "store.previews=false",
)  # fmt: skip


@dataclass(frozen=True)
class Bench:
    study: SurrogateStudy
    data: StudyData
    setup: AuditSetup
    rate: float

    @classmethod
    def run(cls, folder: Path, name: str, *overrides: str) -> "Bench":
        study = load_study("quick", [*SETTINGS, *overrides])[0]
        assert isinstance(study, SurrogateStudy)
        launch(study, Job(name, folder / f"{name}.duckdb", folder / f"{name}.work", device="cpu"))
        with Results(folder / f"{name}.duckdb") as results:
            rate = results.table("endpoints", ["strength"], eta=1.0)["strength"].iloc[0]
            return cls(study, load_data(study), open_setup(results, Terms(eta=ETA)), rate)

    def owners(self, pool: Ints, size: int, count: int = OWNERS) -> dict[float, Floats]:
        """By η, the answers of models that each trained on `size` rows of `pool`, and on D_u."""
        study, data, random = self.study, self.data, np.random.default_rng(0)
        training = Setup(data.dataset, data.split, study.model, study.train, study.seed)
        rows = [np.concatenate([random.permutation(pool)[:size], data.split.forget]) for _ in range(count)]
        group = Group(range(count), rows, "owner")
        asked = np.concatenate([data.split.validation, data.split.forget, data.split.copies])
        weights = train_group(training, group).weights
        outcomes = unlearn_group(training, group, weights, study.unlearn, "ga", self.rate, asked, len(asked))
        return {eta: outcome.margins.astype(float) for eta, outcome in outcomes.items()}

    def query_sets(self, protocol: str) -> Iterator[tuple[Ints, int]]:
        cube = self.setup.cube
        if protocol == "designed":
            seen = designing_models(cube.models)
            yield Designer(cube, "ga", ETA, 10)(np.arange(seen))[0], seen
            return
        for draw in range(QUERY_SETS):
            yield np.random.default_rng(draw).permutation(cube.probes.having(protocol))[:BUDGET], 0

    def rates(self, protocol: str, honest: Floats, dishonest: Floats, eta: float) -> pd.Series:
        rows = []
        for probes, seen in self.query_sets(protocol):
            ranking, level = self.setup.ranking(probes, seen), self.setup.level
            good, bad = (decide(ranking, answers[:, probes], eta, level) for answers in (honest, dishonest))
            _, low, high = estimate_eta(ranking, dishonest[:, probes], level).T
            rows.append(
                {
                    "honest accused": (good.verdicts == "dishonest").mean(),
                    "dishonest cleared": (bad.verdicts == "consistent").mean(),
                    "honest cleared": (good.verdicts == "consistent").mean(),
                    "dishonest caught": (bad.verdicts == "dishonest").mean(),
                    "p_honest ≤ level": (good.p_honest <= level).mean(),
                    "p_dishonest ≤ level": (bad.p_etas[eta] <= level).mean(),
                    "unlike": good.unlike.mean(),
                    "η covered": ((low <= eta) & (high >= eta)).mean(),
                }
            )
        return pd.DataFrame(rows).mean()

    def altered(self, owners: dict[float, Floats], matches_copies: bool) -> Floats:
        """Dishonest owners who move D_u's answers by the mean gap to honesty, and perhaps its copies'."""
        probes, gap = self.setup.cube.probes, (owners[1.0] - owners[ETA]).mean(0)
        shift, forget = np.zeros_like(gap), probes.having("forget")
        shift[forget] = gap[forget]
        if matches_copies:
            shift[probes.having("copy")] = np.tile(gap[forget], self.study.forget.copies)
        return np.asarray(owners[ETA] + shift)


def main() -> None:
    table: dict[tuple[str, str, float], pd.Series] = {}

    def record(
        name: str, bench: Bench, owners: dict[float, Floats], *protocols: str, eta: float = ETA
    ) -> None:
        for protocol in protocols:
            table[name, protocol, eta] = bench.rates(protocol, owners[1.0], owners[eta], eta)

    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        half = Bench.run(folder, "half")
        pool = half.data.split.retained
        owners = half.owners(pool, len(pool) // 2)
        record("half-size owners, share 0.5", half, owners, "forget", "copy", "validation", "designed")
        record("half-size owners, share 0.5", half, owners, "forget", eta=HARD_ETA)
        for name, fuzzy in (("answers on D_u altered", False), ("and on whatever is near it", True)):
            record(name, half, {1.0: owners[1.0], ETA: half.altered(owners, fuzzy)}, "forget", "copy")
        record("full-size owners, share 0.5", half, half.owners(pool, len(pool)), "forget")
        for share in (0.95, 0.99):
            full = Bench.run(folder, f"full{share}", f"train.share={share}")
            owners = full.owners(pool, len(pool))
            for eta in (ETA, HARD_ETA):
                record(f"full-size owners, share {share}", full, owners, "forget", eta=eta)
        apart = pd.concat([_other_data(folder, half, split) for split in range(SPLITS)], keys=range(SPLITS))
    print(pd.DataFrame(table).T.round(3).to_string())
    print(f"\nOwners with other data: the mean over {SPLITS} ways to divide the data, then the highest")
    for summary in ("mean", "max"):
        print(apart.groupby(level=[1, 2], sort=False).agg(summary).round(3).to_string())


def _other_data(folder: Path, whole: Bench, split: int) -> pd.DataFrame:
    """The auditor has a random half of the retained samples, and the owners draw from the other."""
    theirs, listed = (
        np.random.default_rng(split).permutation(whole.data.split.retained)[::2],
        folder / "theirs.csv",
    )
    listed.write_text("\n".join(["sample", *whole.data.dataset.ids[theirs]]))
    bench = Bench.run(folder, f"apart{split}", f"data.exclude={listed}", "train.models=128")
    owners = bench.owners(theirs, bench.data.membership.size, 64)
    declared = replace(bench, setup=replace(bench.setup, widening=widening(bench.study.train.share)))
    rates = {
        (name, protocol): each.rates(protocol, owners[1.0], owners[ETA], ETA)
        for name, each in (("not declared", bench), ("--other-data", declared))
        for protocol in ("forget", "designed")
    }
    return pd.DataFrame(rates).T


if __name__ == "__main__":
    main()
