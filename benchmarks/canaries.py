"""How often canary audits are right, and what they cost: `python -m benchmarks.canaries ACS.csv.gz [RUNS]`.

The file is one of NIST's excerpts of the American Community Survey. In each run the owner and the auditor
get 4,000 rows each. A lazy owner keeps the model that it trained with the canaries; an honest one retrains.
"""

import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from engine.arrays import Floats
from engine.verdict.canaries.candidates import Request
from engine.verdict.canaries.create import new_canaries
from engine.verdict.canaries.judge import judge
from engine.verdict.canaries.secret import ENROL_FILE, QUERIES_FILE, Secret
from engine.verdict.canaries.statistics import FLOOR, score

ROWS, RUNS = 4_000, 40
NUMBERS = ["AGEP", "DENSITY"]
DROPPED = ["PINCP", "PINCP_DECILE", "POVPIP", "PWGTP", "WGTP", "INDP"]
DESIGNS = {"200 marked": (200, True, 1), "40 marked": (40, True, 4), "200 natural": (200, False, 4)}
"""Pairs, whether they are marked, and in every how many runs the design takes part."""
OWNERS = {
    "forest": lambda seed: RandomForestClassifier(60, random_state=seed),
    "boosted": lambda seed: HistGradientBoostingClassifier(random_state=seed),
    "MLP": lambda seed: MLPClassifier((64,), max_iter=50, random_state=seed),
    "logistic": lambda _: LogisticRegression(max_iter=300),
}


def train(owner: str, rows: pd.DataFrame, seed: int) -> Pipeline:
    categories = [name for name in rows if name not in (*NUMBERS, "rich")]
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False, dtype=np.float32)
    encoder = make_column_transformer((StandardScaler(), NUMBERS), (one_hot, categories))
    return make_pipeline(encoder, OWNERS[owner](seed)).fit(rows.drop(columns="rich"), rows["rich"])


def true_class(model: Pipeline, queries: pd.DataFrame) -> Floats:
    return np.asarray(
        (model.predict_proba(queries) * (queries[["rich"]].to_numpy() == model.classes_)).sum(1)
    )


def plain_verdict(secret: Secret, after: Floats, before: Floats) -> str:
    """The baseline: clipped margins, less those of one reference model."""
    reference = np.exp([record.references[0] for record in secret.records]) - FLOOR
    bare = [record.model_copy(update={"references": []}) for record in secret.records]
    margins = [logit(each.clip(0.01, 0.99)) - logit(reference.clip(0.01, 0.99)) for each in (after, before)]
    return judge(secret.model_copy(update={"records": bare}), *margins).verdict


def audits(data: pd.DataFrame, run: int, folder: Path) -> Iterator[dict[str, Any]]:
    data = data.sample(frac=1, random_state=run)
    own, test = data[:ROWS], data[2 * ROWS : 4 * ROWS]
    data[ROWS : 2 * ROWS].to_csv(folder / "public.csv", index=False)
    retrained = {owner: train(owner, own, 2 * run) for owner in OWNERS}
    accuracy = {owner: model.score(test, test["rich"]) for owner, model in retrained.items()}
    for design, (pairs, marked, every) in DESIGNS.items():
        if run % every:
            continue
        out = folder / f"{design} {run}"
        made = new_canaries(folder / "public.csv", out, Request("rich", pairs=pairs, marked=marked, seed=run))
        enrol, queries = (pd.read_csv(out / name, dtype=str) for name in (ENROL_FILE, QUERIES_FILE))
        for owner in OWNERS:
            lazy = train(owner, pd.concat([own, enrol]), 2 * run + 1)
            before, after = true_class(lazy, queries), true_class(retrained[owner], queries)
            kept, deleted = (
                judge(made.secret, score(each), score(before)).verdict for each in (before, after)
            )
            labels = [
                judge(made.secret, score(e.round()), score(before.round())).verdict for e in (before, after)
            ]
            yield {
                "design": design,
                "owner": owner,
                "lazy caught": kept == "remembered",
                "lazy cleared": kept == "forgotten",
                "honest cleared": deleted == "forgotten",
                "honest accused": deleted == "remembered",
                "caught, plain": plain_verdict(made.secret, before, before) == "remembered",
                "cleared, plain": plain_verdict(made.secret, after, before) == "forgotten",
                "caught, labels": labels[0] == "remembered",
                "cleared, labels": labels[1] == "forgotten",
                "points lost": 100 * (accuracy[owner] - lazy.score(test, test["rich"])),
            }


def main(file: str, runs: str = str(RUNS)) -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    data = pd.read_csv(file, dtype=str).query("PINCP != 'N'")
    data = data.assign(rich=np.where(data["PINCP"].astype(float) > 50_000, "yes", "no")).drop(columns=DROPPED)
    with TemporaryDirectory() as folder:
        rows = [row for run in range(int(runs)) for row in audits(data, run, Path(folder))]
    cells = pd.DataFrame(rows).groupby(["design", "owner"], sort=False)
    print(
        cells.mean()
        .assign(**{"± s.e.": cells["points lost"].sem(), "runs": cells.size()})
        .round(2)
        .to_string()
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
