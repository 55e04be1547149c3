"""What the auditor scores: the margins, or the posteriors derived from them."""

import numpy as np
from scipy.special import expit

from ..arrays import Floats
from ..study.audit import AuditSettings
from .cube import Cube

_CERTAIN = 30
"""Beyond this margin the square of 1 − posterior would underflow in float32."""


def scored(margins: Floats, settings: AuditSettings) -> Floats:
    if settings.response == "margin":
        return margins
    # The posterior less 1: no estimator minds a shift, and this one does not round off near certainty.
    return np.asarray(-expit(-margins.clip(-_CERTAIN, _CERTAIN)))


def as_scored(cube: Cube, settings: AuditSettings) -> Cube:
    return cube.mapped(lambda margins: scored(margins, settings))
