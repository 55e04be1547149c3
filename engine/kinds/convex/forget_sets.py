"""Drawing D_u from a convex study's training set."""

import numpy as np

from ...arrays import Bools, Ints


def draw_forget(labels: Ints, size: int, balanced: bool, rng: np.random.Generator) -> Bools:
    """`size` rows at random. A balanced draw takes the classes in turn, and a class's last sample last."""
    order = rng.permutation(len(labels))
    if balanced:
        turn = np.empty(len(labels))
        for label in np.unique(labels):
            rows = order[labels[order] == label]
            turn[rows] = np.append(np.arange(len(rows) - 1), np.inf)
        order = order[np.argsort(turn[order], kind="stable")]
    return np.isin(np.arange(len(labels)), order[:size])
