"""What designed queries gain over random ones, for several forget sets: `python -m benchmarks.design`."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from engine.design.design import Goal
from engine.design.kinds import design
from engine.kinds.convex.plane import quadrants
from engine.kinds.launch import launch
from engine.store.reader import Results
from engine.study.loading import load_study
from engine.workfolder.job import Job

CONVEX = ("unlearn.methods=[influence]", "audit.budgets=[30]", "audit.sigmas=[0.02]", "audit.repeats=1")
QUICK = ("unlearn.methods=[ga]", "audit.protocols=[random]", "audit.repeats=1", "audit.decoys=1000")
POINTS = Path(__file__).parents[1] / "tests" / "reference" / "convex" / "train.csv"


def measure(preset: str, error: float, *overrides: str, own_data: Path | None = None) -> pd.Series:
    """The design's row beside the random one's."""
    with TemporaryDirectory() as folder:
        job = Job("study", Path(folder, "study.duckdb"), Path(folder, "study.work"), device="cpu")
        launch(load_study(preset, ["forget.sizes=[]", *overrides])[0], job)
        with Results(job.path) as results:
            rows = design(results, Goal(error, eta=0.5, own_data=own_data)).comparison.set_index("protocol")
    kept = ["budget", "error", "sigma", "advantage", "advantage_high", "advantage_p99", "significant"]
    return rows.loc[["designed", "random"], [name for name in kept if name in rows]].stack()


def from_files() -> dict[str, pd.Series]:
    """The reference points; then the same stretched, so that their distribution has to be estimated."""
    found = {"the paper's points": measure("convex", 0.05, *CONVEX, f"data.source={POINTS}")}
    with TemporaryDirectory() as folder:
        owners, own = Path(folder, "owners.csv"), Path(folder, "own.csv")
        points, labels = quadrants().draw(480, np.random.default_rng(0))
        for path, table in (
            (owners, pd.read_csv(POINTS)),
            (own, pd.DataFrame(points, columns=["x1", "x2"]).assign(label=labels)),
        ):
            table.assign(x1=1.5 * table["x1"]).to_csv(path, index=False)
        for name, given in (("other points, D_u only", None), ("other points, 480 own", own)):
            found[name] = measure("convex", 0.05, *CONVEX, f"data.source={owners}", own_data=given)
    return found


def main() -> None:
    convex = {f"seed {seed}": measure("convex", 0.05, *CONVEX, f"seed={seed}") for seed in range(6)}
    convex |= from_files()
    quick = {f"seed {seed}": measure("quick", 0.15, *QUICK, f"seed={seed}") for seed in range(2)}
    for rows in (convex, quick):
        table = pd.DataFrame(rows).T
        table["gain", ""] = table["random", "advantage"] / table["designed", "advantage"]
        print(table.round(4).to_string())


if __name__ == "__main__":
    main()
