"""Whether classifiers do better than one that ignores its input."""

from collections.abc import Sequence

import numpy as np
from scipy.special import entr, expit

from ...arrays import Floats, Ints
from ..base import CHANCE_Z, UNSAFE, Health

LEAST_SEPARATION = 0.05
LEAST_GAIN = 0.03
"""Of the loss of a model that ignores its input."""


def check_skill(models: Sequence[tuple[Floats, Ints]], accuracy: tuple[float, Ints] | None) -> Health:
    """Margins alone give the `accuracy` only for two classes."""
    skills = [_skill(*model) for model in models]
    right, commonest, count, separation, separation_z, gain = np.median(skills, axis=0)
    if accuracy is not None:
        right, count = accuracy[0], len(accuracy[1])
        commonest = np.bincount(accuracy[1]).max() / count
    beats_guess = right - commonest > CHANCE_Z * np.sqrt(commonest * (1 - commonest) / count)
    ranks = separation_z > CHANCE_Z and (separation >= LEAST_SEPARATION or gain >= LEAST_GAIN)
    scores = (
        f"is {right:.2f} on {count:,.0f} samples, where always giving the commonest class scores "
        f"{commonest:.2f}"
    )
    if not (beats_guess or ranks):
        failure = (
            f"The models learnt nothing that holds for new samples, {UNSAFE}: their accuracy {scores}. "
            "Check the label and the inputs, then the learning rate and the epochs. A rare class needs "
            "more rows."
        )
        return Health((failure,))
    if accuracy is not None and right <= commonest + 1e-6:
        return Health(
            warnings=(f"The models' probabilities tell the classes apart, but their accuracy {scores}.",)
        )
    return Health()


def _skill(margins: Floats, labels: Ints) -> tuple[float, ...]:
    """One model's accuracy, that of a constant guess, the samples, the separation, its z, and the gain.

    A model that ignores its input gives the classes probabilities that sum to 1, so the classes' mean
    true-class probabilities do too. The separation is the excess: for two classes, Tjur's (2009) coefficient
    of discrimination. It credits a model that ranks a rare class well but never predicts it.
    """
    _, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    chances = expit(margins.astype(np.float64))
    means = np.bincount(codes, chances) / counts
    variance = np.sum((chances - means[codes]) ** 2) / max(len(codes) - len(counts), 1)
    excess, error = means.sum() - 1, np.sqrt(variance * np.sum(1 / counts)) + 1e-9
    gain = 1 - np.logaddexp(0, -margins).mean() / max(entr(counts / len(codes)).sum(), 1e-9)
    separation = excess / max(len(counts) - 1, 1)
    return (margins > 0).mean(), counts.max() / len(codes), len(codes), separation, excess / error, gain
