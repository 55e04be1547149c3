"""The list of checks, with `remaining` pooled over each name's requests.

A request of a few people seldom shows anything by itself. Their mean tests the deletion process, and needs no
row kept. The calibration's bias does not average out, so its allowance stays.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ...arrays import Floats
from ...errors import UserError, suggest
from ..certificate import Certificate
from .history import certificates
from .remaining import BIAS, by_interval

ESTIMATE, POOLED = ([name, f"{name}_low", f"{name}_high"] for name in ("remaining", "pooled"))
COLUMNS = (
    *("name", "made", "about", "verdict", "method", "reason", "people", "rows"),
    *(*ESTIMATE, *POOLED, "pooled_requests", "pooled_verdict", "file"),
)
_SHARED = 0.03
"""The correlation that is allowed between two checks' errors."""
_MOST_UNLIKE = 0.1
"""With a larger share of checks that found the model unlike its recipe, the pool clears nobody."""


def list_checks(results: Path, name: str | None = None) -> pd.DataFrame:
    found = certificates(results, name)
    if name is not None and not found:
        known = sorted({file.parent.name for file in certificates(results)})
        raise UserError(f"{results} has no checks under the name {name!r}. {suggest(name, known)}")
    return rows_of(found)


def rows_of(found: dict[Path, Certificate]) -> pd.DataFrame:
    """Oldest first. A row's pool is of the requests up to it, each by its latest check."""
    pools: dict[str, dict[str, Certificate]] = {}
    rows = []
    for file, each in found.items():
        requests = pools.setdefault(file.parent.name, {})
        requests[each.digests["request"]] = each
        estimate = () if each.estimate is None else each.estimate.model_dump().values()
        rows.append(
            each.model_dump(include={"made", "about", "verdict", "reason"})
            | {"name": file.parent.name, "method": each.terms["method"], "file": str(file)}
            | {key: each.counts[key] for key in ("people", "rows")}
            | dict(zip(ESTIMATE, estimate, strict=False))
            | _pooled(list(requests.values()), each)
        )
    return pd.DataFrame(rows, columns=COLUMNS).astype(dict.fromkeys((*ESTIMATE, *POOLED), float))


def pool(
    values: Floats, errors: Floats, unlike: float, level: float, tolerance: float
) -> tuple[float, float, str]:
    """The inverse-variance mean, its error and its verdict. `unlike` is the share of checks with that reason.

    Checks share their controls and often their model.
    """
    weights = errors**-2 / np.sum(errors**-2)
    apart, together = float(np.sum((weights * errors) ** 2)), float(weights @ errors) ** 2
    value, error = float(weights @ values), float(np.sqrt(max(apart + _SHARED * (together - apart), BIAS**2)))
    verdict = str(by_interval(np.array(value), np.array(error), level, tolerance))
    return value, error, "inconclusive" if verdict == "forgotten" and unlike > _MOST_UNLIKE else verdict


def requests_to_narrow(share: float) -> int | None:
    """How many like requests bring the error down to this share of one's, if any number does."""
    return max(2, int(np.ceil((1 - _SHARED) / (share**2 - _SHARED)))) if share**2 > 1.2 * _SHARED else None


def _pooled(requests: list[Certificate], latest: Certificate) -> dict[str, Any]:
    """On the latest check's terms. A request that repeats some of another's people would count them twice."""
    estimates = [
        (found.value, max((found.high - found.low) / -2 / ndtri(each.terms["level"]), BIAS))
        for each in requests
        if each.terms["method"] == "references" and not each.counts["erased_earlier"]
        if (found := each.estimate) and found.high is not None and found.low is not None
    ]
    if not estimates:
        return {"pooled_requests": 0}
    level, tolerance = (float(str(latest.terms[name])) for name in ("level", "tolerance"))
    values, errors = np.transpose(estimates)
    unlike = sum(each.reason == "unlike" for each in requests) / len(requests)
    value, error, verdict = pool(values, errors, unlike, level, tolerance)
    # By references, a few honest requests among many are accused by chance.
    proven = any(each.verdict == "remembered" and each.terms["method"] != "references" for each in requests)
    if verdict == "forgotten" and proven:
        verdict = "inconclusive"
    bounds = dict(zip(POOLED, value + ndtri(level) * error * np.array([0, 1, -1]), strict=True))
    return bounds | {"pooled_requests": len(estimates), "pooled_verdict": verdict}
