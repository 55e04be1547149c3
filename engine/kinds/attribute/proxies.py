"""Columns that determine the sensitive one, such as the rest of its one-hot group, or its code.

With them any imputer is always right, which says nothing about a model.
"""

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from ...arrays import Bools, Floats, Ints
from ...data.dataset import Dataset, Source
from ...errors import UserError
from .sensitive import Sensitive

SAMPLE = 5_000
ERROR_LEFT = 0.02
"""Columns determine it if they leave at most this share of the error of a constant guess."""
FEWEST_MARKED = 20


def determining_columns(source: Source, dataset: Dataset, sensitive: Sensitive) -> tuple[str, ...]:
    assert isinstance(source.inputs, tuple)
    rows = np.random.default_rng(0).permutation(len(source.ids))[:SAMPLE]
    marked = sensitive.has_value(rows)
    rarer = min(marked.mean(), 1 - marked.mean())
    if rarer * len(rows) < FEWEST_MARKED:
        return ()
    others = [column for column in source.inputs if column.name != sensitive.name]
    left = {
        column.name: dataset.encoded[column.name]
        for column in others
        if _error_alone(column.values[rows, None], marked) > ERROR_LEFT * rarer
    }
    inputs = dataset.inputs(rows)
    while found := _sum_to(marked, inputs, left):
        left = {name: features for name, features in left.items() if name not in found}
    if not left:
        raise UserError(
            f"Every other input is part of what determines {sensitive.name!r}, so there is nothing to infer "
            "it from. Add columns, or choose another attribute.column."
        )
    return tuple(column.name for column in others if column.name not in left)


def _error_alone(values: Floats, marked: Bools) -> float:
    """On a quarter of the rows, of a tree that is grown on the others."""
    held = len(marked) // 4
    tree = DecisionTreeClassifier(max_leaf_nodes=64, random_state=0).fit(values[held:], marked[held:])
    return float(np.mean(tree.predict(values[:held]) != marked[:held]))


def _sum_to(marked: Bools, inputs: Floats, columns: dict[str, Ints]) -> list[str]:
    """The columns in a weighted sum that gives `marked`, if there is one."""
    if not 0 < sum(map(len, columns.values())) < len(inputs) / 3:
        return []
    used = np.concatenate(list(columns.values()))
    features, truth = inputs[:, used] - inputs[:, used].mean(0, dtype=float), marked - marked.mean()
    weights = np.linalg.lstsq(features, truth, rcond=1e-5)[0]
    if np.var(truth - features @ weights) > ERROR_LEFT * truth.var():
        return []
    effects = np.abs(weights) * np.ptp(features, axis=0)
    strong = used[effects > effects.max() / 4]
    return [name for name, own in columns.items() if np.isin(own, strong).any()]
