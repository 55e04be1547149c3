"""Whether a study's models can be audited at all: broken ones leak nothing, and would pass as safe."""

import numpy as np

from ..arrays import Bools, Floats
from ..tasks.base import UNSAFE, Health, Labels, Task
from ..tasks.known import DEFAULT
from .cube import TRAINED, Cube

MODELS_CHECKED = 33
LEAST_TEXT_GAIN = 0.01
MEMORISED_GAIN = 0.1
DIVERGED_LOSS = 1e3
"""A mean loss that no overconfident model reaches."""


def check_cube(
    cube: Cube, labels: Labels | None, utility: float | None = None, alike: bool = False
) -> Health:
    """Judge each model, before unlearning if possible, on the probes that it was not trained on."""
    responses = cube.responses.get(TRAINED, cube.at(cube.methods[0], 1))
    unseen = np.tile(cube.probes.roles == "validation", (cube.models, 1))
    if cube.secrets.kind == "sample":
        probed = cube.secrets.probe >= 0
        unseen[:, cube.secrets.probe[probed]] = ~cube.member[:, probed]
    width = responses.shape[1]
    measured = (
        None if utility is None or labels is None else (utility, labels[cube.probes.having("validation")])
    )
    return check_models(
        responses, labels if labels is None else labels[:width], measured, alike, unseen[:, :width], cube.task
    )


def check_models(
    responses: Floats,
    labels: Labels | None,
    utility: tuple[float, Labels] | None = None,
    alike: bool = False,
    unseen: Bools | None = None,
    task: Task = DEFAULT,
) -> Health:
    """From M × N responses, of which the `unseen` ones count. Most models must have learnt.

    `utility` is the models' mean on samples with the labels given beside it.
    """
    with np.errstate(invalid="ignore"):
        losses = task.loss(responses).mean(1)
    if diverged := int(np.sum(~(losses < DIVERGED_LOSS))):
        return _diverged(diverged, len(responses))
    if alike:
        return _failed(
            f"The models learnt nothing, as their inputs are all alike, {UNSAFE}. Check the notes on how "
            "the data was read."
        )
    if labels is None or len(np.unique(labels)) < 2:
        if responses.shape[1] > 1 and np.median(np.ptp(responses, axis=1)) < 1e-6:
            return _failed(
                f"The models learnt nothing: each gives every sample the same response, {UNSAFE}. Check "
                "their training, and how the responses were saved."
            )
        return Health()
    unseen = np.ones(responses.shape, bool) if unseen is None else unseen
    models = np.flatnonzero(unseen.sum(1) > 1)
    if not len(models):
        return Health()
    models = models[:: -(-len(models) // MODELS_CHECKED)]
    return task.health(
        [(responses[model, unseen[model]], labels[unseen[model]]) for model in models], utility
    )


def check_losses(untrained: Floats, retained: Floats, unseen: Floats) -> Health:
    """From each model's loss before training, and after it on two sets of samples."""
    if diverged := int(np.sum(~(retained < 1.5 * untrained))):
        return _diverged(diverged, len(retained))
    before, after = np.median(untrained), np.median(unseen)
    # Retained samples are other texts than those of `untrained`, so their loss may be lower by chance.
    memorised = np.median(retained) < (1 - MEMORISED_GAIN) * before and abs(after / before - 1) > 1e-4
    if after > (1 - LEAST_TEXT_GAIN) * before and not memorised:
        return _failed(
            f"The models learnt nothing, {UNSAFE}: training took their loss from {before:.3g} to "
            f"{after:.3g}. Check the learning rate and the epochs."
        )
    return Health()


def _diverged(count: int, models: int) -> Health:
    return _failed(
        f"Training diverged for {count:,} of {models:,} models, {UNSAFE}. Lower the learning rate."
    )


def _failed(sentence: str) -> Health:
    return Health((sentence,))
