"""Whether a study's models can be audited at all: broken ones leak nothing, and would pass as safe."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit
from scipy.stats import entropy

from ..arrays import Bools, Floats, Ints
from .cube import TRAINED, Cube

MODELS_CHECKED = 33
CHANCE_Z = 2.0
"""A model counts as better than chance when it is this many standard errors above it."""
LEAST_SEPARATION = 0.05
LEAST_GAIN = 0.03
"""Of the loss of a model that ignores its input."""
LEAST_TEXT_GAIN = 0.01
MEMORISED_GAIN = 0.1
DIVERGED_LOSS = 1e3
"""A mean cross-entropy that no overconfident model reaches."""

_UNSAFE = "so this study cannot show that anything is safe"


@dataclass(frozen=True)
class Health:
    failed: tuple[str, ...] = ()
    """For each check that failed, what was found and what to do."""
    warnings: tuple[str, ...] = ()


def check_cube(cube: Cube, labels: Ints | None, accuracy: float | None = None, alike: bool = False) -> Health:
    """Judge each model, before unlearning if possible, on the probes that it was not trained on."""
    margins = cube.responses.get(TRAINED, cube.at(cube.methods[0], 1))
    unseen = np.tile(cube.probes.roles == "validation", (cube.models, 1))
    if cube.secrets.kind == "sample":
        probed = cube.secrets.probe >= 0
        unseen[:, cube.secrets.probe[probed]] = ~cube.member[:, probed]
    width = margins.shape[1]
    measured = (
        None if accuracy is None or labels is None else (accuracy, labels[cube.probes.having("validation")])
    )
    return check_classifiers(
        margins, labels if labels is None else labels[:width], measured, alike, unseen[:, :width]
    )


def check_classifiers(
    margins: Floats,
    labels: Ints | None,
    accuracy: tuple[float, Ints] | None = None,
    alike: bool = False,
    unseen: Bools | None = None,
) -> Health:
    """From M × N true-class margins, of which the `unseen` ones count. Most models must have learnt.

    `accuracy` is the models' mean on samples with the labels given beside it.
    Margins alone give it only for two classes.
    """
    with np.errstate(invalid="ignore"):
        losses = np.logaddexp(0, -margins).mean(1)
    if diverged := int(np.sum(~(losses < DIVERGED_LOSS))):
        return _diverged(diverged, len(margins))
    if alike:
        return _failed(
            f"The models learnt nothing, as their inputs are all alike, {_UNSAFE}. Check the notes on how "
            "the data was read."
        )
    if labels is None or len(np.unique(labels)) < 2:
        if margins.shape[1] > 1 and np.median(np.ptp(margins, axis=1)) < 1e-6:
            return _failed(
                f"The models learnt nothing: each gives every sample the same response, {_UNSAFE}. Check "
                "their training, and how the responses were saved."
            )
        return Health()
    unseen = np.ones(margins.shape, bool) if unseen is None else unseen
    models = np.flatnonzero(unseen.sum(1) > 1)
    if not len(models):
        return Health()
    models = models[:: -(-len(models) // MODELS_CHECKED)]
    skills = [_skill(margins[model, unseen[model]], labels[unseen[model]]) for model in models]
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
        return _failed(
            f"The models learnt nothing that holds for new samples, {_UNSAFE}: their accuracy {scores}. "
            "Check the label and the inputs, then the learning rate and the epochs. A rare class needs "
            "more rows."
        )
    if accuracy is not None and right <= commonest + 1e-6:
        return Health(
            warnings=(f"The models' probabilities tell the classes apart, but their accuracy {scores}.",)
        )
    return Health()


def check_losses(untrained: Floats, retained: Floats, unseen: Floats) -> Health:
    """For models with no classes: each one's loss before training, and after it on two sets of samples."""
    if diverged := int(np.sum(~(retained < 1.5 * untrained))):
        return _diverged(diverged, len(retained))
    before, after = np.median(untrained), np.median(unseen)
    # Retained samples are other texts than those of `untrained`, so their loss may be lower by chance.
    memorised = np.median(retained) < (1 - MEMORISED_GAIN) * before and abs(after / before - 1) > 1e-4
    if after > (1 - LEAST_TEXT_GAIN) * before and not memorised:
        return _failed(
            f"The models learnt nothing, {_UNSAFE}: training took their loss from {before:.3g} to "
            f"{after:.3g}. Check the learning rate and the epochs."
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
    gain = 1 - np.logaddexp(0, -margins).mean() / max(entropy(counts), 1e-9)
    separation = excess / max(len(counts) - 1, 1)
    return (margins > 0).mean(), counts.max() / len(codes), len(codes), separation, excess / error, gain


def _diverged(count: int, models: int) -> Health:
    return _failed(
        f"Training diverged for {count:,} of {models:,} models, {_UNSAFE}. Lower the learning rate."
    )


def _failed(sentence: str) -> Health:
    return Health((sentence,))
