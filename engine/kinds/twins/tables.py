"""The `tradeoff` and `alignment` tables of a study of twins, from its rows for each twin."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..convex.sweeps import summary
from ..convex.tradeoff import closed_forms

_KEYS = ["method", "eta", "protocol", "budget"]


def tradeoff(leakage: pd.DataFrame, sigmas: Sequence[float]) -> pd.DataFrame:
    sigma, parts = np.array(sigmas), []
    for key, rows in leakage.groupby(_KEYS, sort=False):
        exact = closed_forms(
            rows["gamma"].to_numpy(float), rows["p_norm"].to_numpy(), rows["c_norm"].iloc[0], sigma
        )
        parts.append(pd.DataFrame(dict(zip(_KEYS, key, strict=True)) | {"sigma": sigma} | exact))
    return pd.concat(parts, ignore_index=True)


def alignment(leakage: pd.DataFrame) -> pd.DataFrame:
    """Over η: the twins answer one query set and unlearn one forget set."""
    parts = [
        pd.DataFrame(
            {"varies": "eta", **dict(zip(_KEYS, key, strict=True))}
            | summary("gamma", rows["gamma"].to_numpy(float)[None])
            | summary("lambda_loc", rows["lambda_loc"].to_numpy(float)[None])
            | {"gamma_floor": 0.0, "secrets": len(rows)}
        )
        for key, rows in leakage.groupby(_KEYS, sort=False)
    ]
    return pd.concat(parts, ignore_index=True)
