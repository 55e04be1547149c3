"""How often canary audits are right, and what they cost: `python -m benchmarks.canaries ACS.csv.gz [RUNS]`.

The file is one of NIST's excerpts of the American Community Survey. In each run the owner and the auditor
get 4,000 rows each. The auditor makes a trial folder, and then as many pairs as that advises for a forest.
Forests take part in every run, and the other models in every fifth.
"""

import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from engine.arrays import Floats
from engine.verdict.canaries.candidates import CanaryOptions
from engine.verdict.canaries.coins import ENROL_FILE, QUERIES_FILE
from engine.verdict.canaries.create import Made, new_canaries
from engine.verdict.canaries.judge import judge

ROWS, RUNS, TRIAL_PAIRS, OTHERS_EVERY = 4_000, 100, 200, 5
NUMBERS = ["AGEP", "DENSITY"]
DROPPED = ["PINCP", "PINCP_DECILE", "POVPIP", "PWGTP", "WGTP", "INDP"]
MODELS = {
    "forest": lambda seed: RandomForestClassifier(60, random_state=seed),
    "boosted": lambda seed: HistGradientBoostingClassifier(random_state=seed),
    "MLP": lambda seed: MLPClassifier((64,), max_iter=50, random_state=seed),
    "logistic": lambda _: LogisticRegression(max_iter=300),
}


def train(model: str, seed: int, *parts: pd.DataFrame) -> Pipeline:
    rows = pd.concat(parts)
    categories = [name for name in rows if name not in (*NUMBERS, "rich")]
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False, dtype=np.float32)
    encoder = make_column_transformer((StandardScaler(), NUMBERS), (one_hot, categories))
    return make_pipeline(encoder, MODELS[model](seed)).fit(rows.drop(columns="rich"), rows["rich"])


def true_class(model: Pipeline, queries: pd.DataFrame) -> Floats:
    return np.asarray(
        (model.predict_proba(queries) * (queries[["rich"]].to_numpy() == model.classes_)).sum(1)
    )


def advised(public: Path, out: Path, marked: bool, run: int) -> Made:
    """Natural pairs are limited by the auditor's rows."""
    request = CanaryOptions("rich", pairs=TRIAL_PAIRS, marked=marked, seed=RUNS**2 + run)
    pairs = new_canaries(public, out / "trial", request).forecasts[0].to_clear or ROWS
    return new_canaries(
        public, out, CanaryOptions("rich", pairs=min(pairs, ROWS // 2 - 100), marked=marked, seed=run)
    )


def audits(data: pd.DataFrame, run: int, folder: Path) -> Iterator[dict[str, Any]]:
    data = data.sample(frac=1, random_state=run)
    own, test = data[:ROWS], data[2 * ROWS : 4 * ROWS]
    data[ROWS : 2 * ROWS].to_csv(folder / "public.csv", index=False)
    models = ["forest"] if run % OTHERS_EVERY else list(MODELS)
    retrained = {model: train(model, 2 * run, own) for model in models}
    for design in ("marked", "natural"):
        out = folder / f"{design} {run}"
        secret = advised(folder / "public.csv", out, design == "marked", run).coins
        enrol, queries = (pd.read_csv(out / name, dtype=str) for name in (ENROL_FILE, QUERIES_FILE))
        enrolled = queries.index.isin([first for first, _ in secret.pairs])
        near = enrolled | queries.index.isin([first for first, _ in secret.copies or ()])
        base_rate = queries["rich"].map(own["rich"].value_counts(normalize=True)).to_numpy()
        for model in models:
            lazy = train(model, 2 * run + 1, own, enrol)
            before, after = true_class(lazy, queries), true_class(retrained[model], queries)
            owners = {
                "honest": (after, before),
                "deleted nobody": (before, before),
                "filter: base rate": (np.where(enrolled, base_rate, before), before),
                "filter: retrained answers": (np.where(enrolled, after, before), before),
                "filter: base rate, copies too": (np.where(near, base_rate, before), before),
                "always 0.5": (np.full(len(before), 0.5), before),
            }
            if model == "forest":
                kept = enrol[: round(0.3 * len(enrol))]
                owners["deleted 70%"] = true_class(train(model, 2 * run, own, kept), queries), before
                owners["honest, labels alone"] = after.round(), before.round()
            if model == "forest" and design == "natural":
                # It had both records of each pair all along, and deletes the enrolled one wherever it is.
                partners = queries.iloc[[second for _, second in secret.pairs]][list(own)]
                holding = (
                    train(model, 2 * run, own, partners),
                    train(model, 2 * run + 1, own, partners, enrol),
                )
                owners["honest, holds the records"] = (
                    true_class(holding[0], queries),
                    true_class(holding[1], queries),
                )
            lost = np.nan
            if not run % OTHERS_EVERY:
                lost = 100 * (retrained[model].score(test, test["rich"]) - lazy.score(test, test["rich"]))
            verdicts = {owner: judge(secret, *responses) for owner, responses in owners.items()}
            if model == "forest":
                bare = secret.model_copy(update={"copies": None, "ordinary": None})
                for owner in ("honest", "filter: base rate", "filter: retrained answers", "always 0.5"):
                    verdicts[f"pairs alone; {owner}"] = judge(bare, *owners[owner])
            for owner, found in verdicts.items():
                yield {
                    "design": design,
                    "model": model,
                    "owner": owner,
                    "accused": 100 * (found.verdict == "remembered"),
                    "cleared": 100 * (found.verdict == "forgotten"),
                    "visible": 100 * (found.remaining is not None),
                    "reason": found.reason,
                    "pairs": len(secret.pairs),
                    "points lost": lost,
                }


def picked_out(data: pd.DataFrame, folder: Path) -> pd.DataFrame:
    """How well boosted trees tell 1,000 marked records from 4,000 real rows, having seen four fifths.

    The baseline draws each cell evenly from its column's values, and each measurement from its column.
    """
    data, random = data.sample(frac=1, random_state=0), np.random.default_rng(0)
    own, public = data[:ROWS], data[ROWS : 2 * ROWS]
    public.to_csv(folder / "public.csv", index=False)
    new_canaries(
        folder / "public.csv", folder / "picked", CanaryOptions("rich", pairs=1000, marked=True, seed=0)
    )
    drawn = {
        name: random.choice(cells if name == "AGEP" else cells.unique(), 1000)
        for name, cells in public.items()
    }
    rows = {}
    for kind, records in {
        "marked": pd.read_csv(folder / "picked" / ENROL_FILE, dtype=str),
        "cells drawn apart": pd.DataFrame(drawn),
        "real rows": public[:1000],
    }.items():
        both = pd.concat([own, records]).astype("category").astype(dict.fromkeys(NUMBERS, float))
        made = np.arange(len(both)) >= ROWS
        for shown, cells in (("with the label", both), ("without", both.drop(columns="rich"))):
            folds = StratifiedKFold(5, shuffle=True, random_state=0)
            model = HistGradientBoostingClassifier(random_state=0)
            scores = cross_val_predict(model, cells, made, cv=folds, method="decision_function")
            found = np.mean(scores[made] > np.quantile(scores[~made], 0.99))
            rows[kind, shown] = {"AUC": roc_auc_score(made, scores), "found, with 1% of real rows": found}
    return pd.DataFrame(rows).T


def read_acs(file: str) -> pd.DataFrame:
    data = pd.read_csv(file, dtype=str).query("PINCP != 'N'")
    return data.assign(rich=np.where(data["PINCP"].astype(float) > 50_000, "yes", "no")).drop(columns=DROPPED)


def summary(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.groupby(["design", "model", "owner"], sort=False).agg(
        audits=("accused", "size"),
        accused=("accused", "mean"),
        cleared=("cleared", "mean"),
        visible_before=("visible", "mean"),
        usual_reason=("reason", lambda reasons: next(iter(reasons.mode()), "")),
        pairs=("pairs", "median"),
        points_lost=("points lost", "mean"),
    )


def main(file: str, runs: str = str(RUNS)) -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    data = read_acs(file)
    with TemporaryDirectory() as folder:
        print(picked_out(data, Path(folder)).round(2).to_string(), flush=True)
        rows = [row for run in range(int(runs)) for row in audits(data, run, Path(folder))]
    print(summary(pd.DataFrame(rows)).round(1).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
