"""Whether an audit can see an owner who skips people: one who unlearns honestly, but not everyone."""

import numpy as np
import pandas as pd

from ..arrays import Ints
from . import blocks
from .auditors.covariance import compliance_rules
from .compliance import Mistakes
from .cube import Cube


def about_the_forgotten(cube: Cube) -> Ints:
    """The near copies, which an owner cannot look up; or else D_u itself."""
    return cube.probes.having("copy" if "copy" in cube.probes.roles else "forget")


def coverage_table(cube: Cube) -> pd.DataFrame | None:
    """A row a method: the held-out error of the better rule, when every forgotten sample is asked about."""
    if not len(probes := about_the_forgotten(cube)) or not cube.skipping:
        return None
    folds, rows = blocks.folds(np.arange(cube.models), cube.block), []
    for method, skipping in cube.skipping.items():
        both, tried = np.stack([cube.at(method, 1)[:, probes], skipping[:, probes]]), []
        for fit in compliance_rules(len(probes)).values():
            scores = np.hstack([fit(*both[:, fold.fit]).terms(both[:, fold.test]).sum(2) for fold in folds])
            honest_passes, skipper_passes = (1 + np.sign(scores[:, None, None])) / 2
            tried.append(Mistakes(skipper_passes, 1 - honest_passes))
        best = min(tried, key=lambda each: each.error.item())
        error, low, high = (each.item() for each in (best.error, *best.interval()))
        rows.append((method, len(probes), error, low, high))
    return pd.DataFrame(rows, columns=["method", "queries", "error", "error_low", "error_high"])
