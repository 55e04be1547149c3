"""A synthetic stand-in for Purchase-100: its size and shape, but no real shopper."""

import numpy as np

from ..arrays import Floats, Ints
from ..seeds import generator
from .dataset import Source

NAME = "synthetic stand-in for Purchase-100"
SAMPLES, BITS, CLASSES = 197_324, 600, 100
TASTES = 16
CHUNK = 8192
FITTED, ROUNDS = 2 * CHUNK, 8
UNIT = 64
"""Centroids are whole 64ths."""


def synthetic_purchases(samples: int = SAMPLES) -> Source:
    """Correlated bits, labelled by k-means as Purchase-100 is.

    Every product and sum is a small whole number, exact in float32, so all machines get the same labels.
    """
    random = generator(0, "synthetic purchases")
    appeal = random.integers(-3, 4, (TASTES, BITS)).astype(np.float32)
    rarity = random.integers(100, 220, BITS).astype(np.float32)
    kinds = random.integers(-6, 7, (CLASSES, TASTES))
    bits = np.empty((samples, BITS), np.uint8)
    for start in range(0, samples, CHUNK):
        tastes = kinds[random.integers(CLASSES, size=CHUNK)] + random.integers(-5, 6, (CHUNK, TASTES))
        whim = random.integers(0, 200, (CHUNK, BITS), dtype=np.uint8)
        bits[start : start + CHUNK] = (tastes.astype(np.float32) @ appeal + whim > rarity)[: samples - start]
    centroids = _k_means(bits[:FITTED].astype(np.float32))
    chunks = (bits[start : start + CHUNK].astype(np.float32) for start in range(0, samples, CHUNK))
    labels = np.concatenate([_nearest(chunk, centroids) for chunk in chunks])
    note = (
        f"This data is synthetic: {BITS} correlated bits a sample, labelled by k-means. It is not "
        "Purchase-100."
    )
    classes = tuple(f"synthetic {index}" for index in range(CLASSES))
    return Source(NAME, bits, labels, classes, np.arange(samples).astype(str), 1.0, notes=(note,))


def _k_means(points: Floats) -> Floats:
    """scikit-learn's result depends on the thread count, and a label must not."""
    labels: Ints = _nearest(points, points[:CLASSES] * UNIT)
    for _ in range(ROUNDS):
        members = (labels == np.arange(CLASSES)[:, None]).astype(np.float32)
        centroids = (members @ points) * UNIT // np.maximum(members.sum(1, keepdims=True), 1)
        labels = _nearest(points, centroids)
    return centroids


def _nearest(points: Floats, centroids: Floats) -> Ints:
    return ((centroids**2).sum(1) - 2 * UNIT * (points @ centroids.T)).argmin(1).astype(np.int64)
