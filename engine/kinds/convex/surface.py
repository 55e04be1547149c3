"""Fig. 2a: a model of points in the plane, with its samples and queries."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...arrays import Floats, Ints
from .problem import Rows
from .solution import Solution

_PIXELS = 320
_MARGIN = 0.06


@dataclass(frozen=True)
class Surface:
    extent: Floats
    """The lowest and the highest corner, 2 × 2."""
    predicted: Ints
    """A class for each pixel; the top row comes first."""
    confidence: Floats


def surface(solution: Solution, method: str) -> Surface:
    """The honestly unlearned model, over the training points and the queries near them."""
    problem = solution.problem
    points = np.vstack([problem.training.inputs, *(pool.inputs for pool in problem.pools.values())])
    # A far query would shrink the data to a dot.
    data = problem.training.inputs
    points = points[(np.abs(points - data.mean(axis=0)) <= np.ptp(data, axis=0).max()).all(axis=1)]
    pad = _MARGIN * np.where(np.ptp(points, axis=0) > 0, np.ptp(points, axis=0), 1)
    low, high = points.min(axis=0) - pad, points.max(axis=0) + pad
    centres = low + (np.arange(_PIXELS)[:, None] + 0.5) / _PIXELS * (high - low)
    grid = np.stack(np.meshgrid(centres[:, 0], centres[::-1, 1]), axis=-1).reshape(-1, 2)
    posteriors = problem.space.samples(grid, np.zeros(len(grid), int)).posteriors(
        solution.endpoints[method].honest
    )
    predicted, confidence = posteriors.argmax(axis=0), posteriors.max(axis=0)
    return Surface(np.array([low, high]), predicted.reshape(_PIXELS, -1), confidence.reshape(_PIXELS, -1))


def point_table(rows: Rows, classes: tuple[str, ...]) -> pd.DataFrame:
    labels = np.array(classes)[rows.labels]
    return pd.DataFrame(
        {"sample": rows.ids, "label": labels, "x1": rows.inputs[:, 0], "x2": rows.inputs[:, 1]}
    )
