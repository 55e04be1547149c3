"""What the auditor scores: the margins, or responses derived from them, with a guide to match."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import expit

from ..arrays import Floats
from ..study.audit import AuditSettings
from .cube import Cube

_CERTAIN = 30
"""Beyond this margin the square of 1 − posterior would underflow in float32."""
_PROBES = 4_096


def scored(margins: Floats, settings: AuditSettings) -> Floats:
    if settings.response == "margin":
        return margins
    # The posterior less 1: no estimator minds a shift, and this one does not round off near certainty.
    return np.asarray(-expit(-margins.clip(-_CERTAIN, _CERTAIN)))


def as_scored(cube: Cube, settings: AuditSettings) -> Cube:
    if settings.response == "margin":
        return cube
    return guided_through(cube, lambda x: scored(x, settings)).mapped(lambda x: scored(x, settings))


def guided_through(cube: Cube, change: Callable[[Floats], Floats]) -> Cube:
    """The cube with the guide for responses that go through `change`.

    A small shift of a Gaussian response moves the mean of any function of it by the slope of their regression
    (Stein's lemma), even where the function is a step.
    """
    if (guide := cube.guide) is None:
        return cube

    def slopes(before: Floats) -> Floats:
        deviations, after = (x - x.mean(0, dtype=np.float64) for x in (before, change(before)))
        return np.asarray((deviations * after).sum(0) / np.square(deviations).sum(0).clip(1e-30), np.float32)

    gains = {}
    for method in cube.methods:
        honest = cube.at(method, 1)
        parts = np.array_split(honest, honest.shape[1] // _PROBES + 1, axis=1)
        gains[method] = np.concatenate([slopes(part) for part in parts]) * guide.gains.get(
            method, np.float32(1)
        )
    return replace(cube, guide=replace(guide, gains=gains))
