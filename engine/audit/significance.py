"""Ranks among decoys, and the false discovery rate."""

import numpy as np
import scipy

from ..arrays import Floats

_TAIL_SHARE = 0.025
_GAUSSIAN_MEAN_EXCESS = 0.38
"""In standard deviations, beyond the top `_TAIL_SHARE`. It guards against a tail that is all ties."""
_ROUNDING = 1e-6


def p_values(values: Floats, decoys: Floats) -> Floats:
    """(1 + decoys at least as high) / (1 + decoys), continued beyond the highest decoy.

    Among very many secrets a lone leak needs a smaller p-value than a rank can give. Past the last
    decoy the p-value falls exponentially, at the rate seen in the decoys' top 2.5%. That errs on the
    safe side for any tail no heavier than an exponential one, as a bounded statistic's is.
    """
    null = np.sort(decoys[np.isfinite(decoys)]).astype(np.float64)
    if len(null) < 2:
        return np.full(len(values), np.nan)
    rank = (1 + len(null) - np.searchsorted(null, values - _ROUNDING)) / (1 + len(null))
    tail = null[-max(2, int(_TAIL_SHARE * len(null))) :]
    scale = max((tail - tail[0]).mean() * (1 + 2 / np.sqrt(len(tail))), _GAUSSIAN_MEAN_EXCESS * null.std())
    beyond = np.maximum(values - null[-1], 0)
    return np.asarray(rank * np.exp(-beyond / (scale or np.inf)))


def q_values(values: Floats, decoys: Floats) -> Floats:
    """Benjamini–Hochberg over the `p_values` that are not NaN."""
    q = p_values(values, decoys)
    known = np.isfinite(q)
    if known.any():
        q[known] = scipy.stats.false_discovery_control(q[known])
    return q


def ratio_q_values(values: Floats, decoys: Floats) -> Floats:
    """`q_values` for a ratio such as γ_Q, whose tail can follow a power law."""
    return q_values(np.log(values + _ROUNDING), np.log(decoys + _ROUNDING))
