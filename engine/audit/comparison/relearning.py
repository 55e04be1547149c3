"""Does the forgetting last? The trace of D_u after unlearning, and after more training on retained data.

A model's *gap* is its mean response on D_u less that on validation samples, so damage that falls on all
samples alike is no forgetting. Its *trace* is its gap less that of the retrained model with the same rows.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ...arrays import Floats
from ..cube import TRAINED
from ..intervals import Interval
from .attacks import REFERENCE


def relearning_table(
    unlearned: Mapping[str, Floats], relearned: Mapping[str, Floats], validation: int
) -> pd.DataFrame:
    """A row a method, in shares of the trained models' trace. It is empty unless that trace is clear.

    Each array is models × samples: so many `validation` ones, then D_u. `unlearned` has `trained` too.
    """
    if REFERENCE not in relearned:
        return pd.DataFrame(columns=["method"])
    whole = unlearned[TRAINED.method] - unlearned[REFERENCE]
    if not (full := _gap(whole, validation)).low > 0:
        return pd.DataFrame(columns=["method"])

    def share(change: Floats) -> Interval:
        ratio = _gap(change, validation).value / full.value
        rest = _gap((change - ratio * whole) / full.value, validation)
        return Interval(ratio, ratio + rest.low, ratio + rest.high)

    # Set against itself it could only give 0. Its own change in gap is a control that can fail.
    rows = [
        {"method": REFERENCE} | share(relearned[REFERENCE] - unlearned[REFERENCE]).columns("trace_returned")
    ]
    for method in (method for method in relearned if method != REFERENCE):
        left, later = (stage[method] - stage[REFERENCE] for stage in (unlearned, relearned))
        changes = {"trace_left": left, "trace_relearned": later, "trace_returned": later - left}
        rows.append({"method": method})
        for name, change in changes.items():
            rows[-1] |= share(change).columns(name)
    return pd.DataFrame(rows)


def _gap(responses: Floats, validation: int) -> Interval:
    """Models and samples are both drawn, so the variances of both add up."""
    unseen, forgotten = np.split(responses.astype(np.float64), [validation], axis=1)
    means = (forgotten.mean(1) - unseen.mean(1), forgotten.mean(0), unseen.mean(0))
    if (fewest := min(map(len, means))) < 2:
        return Interval()
    width = stdtrit(fewest - 1, 0.975) * np.sqrt(sum(each.var(ddof=1) / len(each) for each in means))
    gap = float(means[0].mean())
    return Interval(gap, gap - width, gap + width)
