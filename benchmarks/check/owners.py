"""One set of fits: a recipe's references, and deployed models that kept none, a third or all of a pool."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import ensemble
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from engine.arrays import Floats, Ints
from engine.seeds import generator
from engine.verdict.check.design import Design

ADULT = Path(__file__).parents[2] / "data" / "adult" / "adult.csv.gz"
TABLE, VALIDATION, CANDIDATES, POOL, REFERENCES = 4_000, 1_000, 2_400, 240, 16
KINDS = ("random", "alike", "hard")
KEPT = {"honest": 0, "kept a third": POOL // 3, "kept all": POOL}
Build = Callable[[int], Any]
RECIPES: dict[str, Build] = {
    "forest": lambda seed: ensemble.RandomForestClassifier(50, random_state=seed),
    "boosted": lambda seed: ensemble.HistGradientBoostingClassifier(random_state=seed),
    "MLP": lambda seed: MLPClassifier((64,), max_iter=50, random_state=seed),
    "logistic": lambda _: LogisticRegression(max_iter=300),
    "regressor": lambda seed: ensemble.HistGradientBoostingRegressor(random_state=seed),
}
OTHER_RECIPES: dict[str, tuple[Build, Build]] = {
    "forest": (
        lambda seed: ensemble.RandomForestClassifier(50, min_samples_leaf=3, random_state=seed),
        RECIPES["boosted"],
    ),
    "boosted": (
        lambda seed: ensemble.HistGradientBoostingClassifier(max_leaf_nodes=12, random_state=seed),
        RECIPES["forest"],
    ),
    "MLP": (lambda seed: MLPClassifier((32, 32), max_iter=40, random_state=seed), RECIPES["logistic"]),
    "logistic": (
        lambda _: LogisticRegression(C=0.1, max_iter=300),
        lambda seed: MLPClassifier((32,), max_iter=40, random_state=seed),
    ),
    "regressor": (
        lambda seed: ensemble.HistGradientBoostingRegressor(max_leaf_nodes=12, random_state=seed),
        lambda seed: ensemble.RandomForestRegressor(30, max_features=0.3, random_state=seed),
    ),
}
"""Other settings, and another family of model. The sets take turns."""


@dataclass(frozen=True)
class Case:
    data: str
    owner: str
    kind: str
    several: bool
    """Whether a person has one to three rows."""
    repeat: int


@cache
def census(data: str, acs: Path, regression: bool) -> tuple[Floats, Ints, Floats]:
    """Each column as numbers, its count of categories or 0, and the labels."""
    if data == "ACS":
        rows = pd.read_csv(acs, dtype=str).query("PINCP != 'N'").astype({"AGEP": float, "DENSITY": float})
        amount = rows["PINCP"].astype(float)
        labels = amount if regression else amount > 50_000
        rows = rows.drop(columns=["PINCP", "PINCP_DECILE", "POVPIP", "PWGTP", "WGTP", "INDP"])
    else:
        rows = pd.read_csv(ADULT)
        labels = rows.pop("hours-per-week") if regression else rows.pop("income").str.startswith(">")
    numeric = rows.select_dtypes("number")
    codes = rows.drop(columns=numeric.columns).apply(lambda cells: pd.factorize(cells, sort=True)[0])
    cells = np.hstack([(numeric - numeric.mean()) / numeric.std(), codes]).astype(np.float32)
    return cells, np.append(np.zeros(numeric.shape[1], int), codes.max() + 1), labels.to_numpy(float)


def fit_set(case: Case, acs: Path) -> dict[str, Any]:
    """Answers are to the design's queries: the true class's probability, or the residual."""
    regression, random = case.owner == "regressor", generator(case.repeat, repr(case))
    cells, sizes, labels = census(case.data, acs, regression)
    count = TABLE + TABLE // 5 + VALIDATION + CANDIDATES * (1 + case.several)
    people = np.repeat(np.arange(count), random.integers(1, 4, count) if case.several else 1)[:count]
    own = random.permutation(len(labels))[people]
    # A person's later rows have three tenths of their cells from someone else.
    swapped = (random.random((count, len(sizes))) < 0.3) & (np.diff(people, prepend=-1) == 0)[:, None]
    cells, labels = np.where(swapped, cells[random.permutation(own)], cells[own]), labels[own]
    wide = np.hstack(
        [
            each[:, None] == np.arange(n) if n else each[:, None]
            for each, n in zip(cells.T, sizes, strict=True)
        ]
    ).astype(np.float32)
    inputs = wide if case.owner in ("MLP", "logistic") else cells
    ends = people.searchsorted(people[np.cumsum([TABLE, TABLE // 5, VALIDATION])])
    table, more, validation, candidates = np.split(np.arange(count), ends)

    def answers(build: Build, rows: Ints, asked: Ints) -> Floats:
        rows = random.permutation(rows)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model = build(int(random.integers(2**31))).fit(inputs[rows], labels[rows])
        if regression:
            return np.asarray(labels[asked] - model.predict(inputs[asked]))
        return np.asarray(
            model.predict_proba(inputs[asked])[np.arange(len(asked)), labels[asked].astype(int)]
        )

    recipe = RECIPES[case.owner]
    rank: Floats = random.random(count)[people[candidates]]
    if case.kind == "alike":
        rank = np.linalg.norm(wide[candidates] - wide[candidates[0]], axis=1)
    elif case.kind == "hard":
        rank = answers(recipe, table, candidates)
        rank = -np.abs(rank) if regression else rank
    pool = random.permutation(pd.Series(rank).groupby(people[candidates]).mean().nsmallest(POOL).index)
    erased = np.concatenate([np.flatnonzero(people == person) for person in pool])
    design = Design.of(people, table, erased, validation, REFERENCES, random)
    found = {"references": np.array([answers(recipe, rows, design.rows) for rows in design.training_sets()])}
    other = OTHER_RECIPES[case.owner][(case.repeat + case.several) % 2]
    for behaviour, kept in KEPT.items():
        rows = np.append(table, erased[np.isin(people[erased], pool[:kept])])
        deployed = {
            "another seed": (recipe, rows),
            "20% more rows": (recipe, np.append(rows, more)),
            "another recipe": (other, rows),
        }
        if behaviour == "kept a third":
            deployed["half of the validation rows"] = (
                recipe,
                np.append(rows, validation[: len(validation) // 2]),
            )
        found |= {f"{behaviour}, {name}": answers(*each, design.rows) for name, each in deployed.items()}
    about = {"people": people, "labels": labels, "features": wide}
    return found | vars(design) | {name: each[design.rows] for name, each in about.items()}
