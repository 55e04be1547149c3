"""γ_Q over η, over query sets and over forget sets, each beside the decoys'."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Floats
from . import summaries
from .batches import Memberships, together
from .cube import Cube
from .estimates import Responses, in_sample
from .evidence import ForgetSubset
from .protocols import Plan
from .queries import Queries

_NAMES = ("gamma", "gamma_raw")


def alignment(cube: Cube, plan: Plan, decoys: Memberships, subsets: Sequence[ForgetSubset]) -> pd.DataFrame:
    """A row for each value of what `varies`, with γ_Q's mean and percentiles over the tracked secrets."""
    rows, size = [], len(cube.probes.having("forget")) or None
    both = Memberships.secrets(cube, cube.secrets.tracked), decoys
    honest = cube.at(plan.method, 1)
    for eta in plan.etas:
        dishonest = cube.at(plan.method, eta)
        real, null = _gammas(honest, dishonest, both, plan.queries)
        key = {"eta": eta, "forget_size": size, "models": cube.models}
        rows.append(key | {"varies": "eta", "repeat": None} | _summary(real, null, slice(None)))
        for repeat in range(plan.queries.repeats):
            rows.append(key | {"varies": "queries", "repeat": repeat} | _summary(real, null, [repeat]))

        # Queries from D_u, or picked for it, would change with the forget set as well.
        parts = [part for part in subsets if part.endpoint == (plan.method, eta)]
        if not parts or plan.protocol in ("forget", "strongest"):
            continue
        # γ_Q's floor depends on the number of models, so the whole D_u is judged on as few as its parts.
        models = len(parts[0].honest)
        whole = ForgetSubset(size or 0, 0, parts[0].endpoint, honest[:models], dishonest[:models])
        for part in [*parts, whole]:
            width = parts[0].dishonest.shape[1]
            if (plan.queries.shared < width).all() and plan.queries.answered(parts[0].dishonest).any():
                real, null = _gammas(part.honest, part.dishonest, both, plan.queries)
                place = {
                    "varies": "forget",
                    "forget_size": part.size,
                    "repeat": part.repeat,
                    "models": models,
                }
                rows.append(key | place | _summary(real, null, slice(None)))
    frame = pd.DataFrame(rows).astype({"repeat": "Int32", "forget_size": "Int32"})
    frame = frame.assign(method=plan.method, protocol=plan.protocol, budget=plan.queries.budget)
    keys = ["varies", "method", "eta", "protocol", "budget", "forget_size", "repeat", "models"]
    return frame[[*keys, *frame.columns.drop(keys)]]


def _gammas(
    honest: Floats, dishonest: Floats, groups: Sequence[Memberships], queries: Queries
) -> list[dict[str, Floats]]:
    """R × C of each, for each group."""
    both = [Responses(each, queries, np.arange(len(honest))) for each in (honest, dishonest)]

    def work(batch: Memberships) -> dict[str, Floats]:
        found = in_sample(both[0].moments(batch), both[1].moments(batch), both[0].orders, [queries.budget])
        return {name: found[name][0] for name in _NAMES}

    return together(work, *groups)


def _summary(real: dict[str, Floats], null: dict[str, Floats], sets: slice | list[int]) -> dict[str, Any]:
    row = {}
    for name in _NAMES:
        for label, values in ((name, real[name]), (f"{name}_floor", null[name])):
            per_secret = summaries.mean(values[sets], axis=0)
            row[label] = float(summaries.mean(per_secret))
            if name == "gamma":
                levels = summaries.percentile(per_secret, np.array([50.0, 90.0, 99.0]))
                row |= {f"{label}_p{p}": float(value) for p, value in zip((50, 90, 99), levels, strict=True)}
    return row
