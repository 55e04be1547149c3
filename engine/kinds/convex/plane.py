"""Points in the plane: the paper's four Gaussians (§4.3), their features, and more like a user's own."""

from dataclasses import dataclass

import numpy as np

from ...arrays import Floats, Ints


def lift(points: Floats) -> Floats:
    """φ = (x₁, x₂, x₁x₂, |x₁|, |x₂|, 1), for points of N × 2."""
    first, second = points.T
    return np.column_stack(
        [first, second, first * second, np.abs(first), np.abs(second), np.ones(len(points))]
    )


@dataclass(frozen=True)
class Gaussians:
    """A distribution with one Gaussian a class."""

    means: Floats
    """K × 2."""
    covariances: Floats
    """K × 2 × 2."""
    shares: Floats

    def points(self, labels: Ints, rng: np.random.Generator) -> Floats:
        """A point of each given class."""
        values, axes = np.linalg.eigh(self.covariances)
        roots = (axes * np.sqrt(np.maximum(values, 0))[:, None, :]) @ axes.mT
        return self.means[labels] + np.einsum("nij,nj->ni", roots[labels], rng.normal(size=(len(labels), 2)))

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Floats, Ints]:
        """Independent points and their labels."""
        labels = rng.choice(len(self.shares), count, p=self.shares)
        return self.points(labels, rng), labels


def quadrants(offset: float = 1.6, spread: float = 0.9) -> Gaussians:
    """The paper's data: class k is centred in quadrant k + 1, at (±offset, ±offset)."""
    means = offset * np.array([[1.0, 1], [-1, 1], [-1, -1], [1, -1]])
    return Gaussians(means, np.tile(spread**2 * np.eye(2), (4, 1, 1)), np.full(4, 0.25))


def fit_gaussians(points: Floats, labels: Ints, classes: int) -> Gaussians:
    """Each class's mean, covariance and share. Every class must have a point.

    A class's scatter is pooled with one point's worth of everyone's, so that a lone point is not
    handed out again as a query.
    """
    counts = np.bincount(labels, minlength=classes)
    means = np.stack([points[labels == label].mean(axis=0) for label in range(classes)])
    centred = points - means[labels]
    scatter = np.stack([centred[labels == label].T @ centred[labels == label] for label in range(classes)])
    pooled = scatter.sum(axis=0) / len(points)
    return Gaussians(means, (scatter + pooled) / counts[:, None, None], counts / len(points))
