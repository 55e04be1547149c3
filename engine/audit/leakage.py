"""What one audit leaks about each secret, at one budget."""

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints
from . import blocks, summaries
from .advantage import mean_advantages
from .auditors.diagonal import Diagonal
from .batches import Memberships, in_batches
from .cube import Cube
from .curves import interval_of_one
from .estimates import Estimates, Estimator
from .protocols import Plan, itself
from .significance import q_values, ratio_q_values

METRICS = (
    "advantage",
    "exposure",
    "signal",
    "gamma",
    "gamma_raw",
    "r_perp",
    "error_in_sample",
    "advantage_in_sample",
)
"""The estimates that secrets can be ranked by. Each has its decoys and its two halves."""
PERCENTILES = np.linspace(0, 100, 201)


def leakage(cube: Cube, plan: Plan, decoys: Memberships) -> dict[str, pd.DataFrame]:
    """Score every secret and decoy at the plan's whole budget, averaged over its query sets.

    `sample_leakage` has a row a secret and η. `sample_halves` has the same rows, with each metric
    estimated on each half of the models alone (`…_a`, `…_b`). `decoy_leakage` has the decoys' percentiles.
    """
    models, secrets = np.arange(cube.models), Memberships.secrets(cube)
    real, null = _scores(cube, plan, secrets, models), _scores(cube, plan, decoys, models)
    parts = [_scores(cube, plan, secrets, half) for half in blocks.halves(models, cube.block)]
    ids = pd.Categorical.from_codes(secrets.sources, pd.Index(cube.secrets.ids))
    tables: tuple[list[pd.DataFrame], ...] = ([], [], [])
    for eta in plan.etas:
        key = {"method": plan.method, "eta": eta, "protocol": plan.protocol, "budget": plan.queries.budget}
        halved = {
            f"{name}_{half}": part[name, eta]
            for name in METRICS
            for half, part in zip("ab", parts, strict=True)
        }
        floors = {name: summaries.percentile(null[name, eta], PERCENTILES) for name in METRICS}
        tables[0].append(pd.DataFrame(key | {"sample": ids} | _columns(real, null, eta)))
        tables[1].append(pd.DataFrame(key | {"sample": ids} | halved))
        tables[2].append(pd.DataFrame(key | {"percentile": PERCENTILES} | floors))
    names = "sample_leakage", "sample_halves", "decoy_leakage"
    return {name: pd.concat(table, ignore_index=True) for name, table in zip(names, tables, strict=True)}


def _columns(real: Estimates, null: Estimates, eta: float) -> dict[str, Floats]:
    value, gamma = real["advantage", eta], real["gamma", eta]
    interval = interval_of_one(value, summaries.spread(null["advantage", eta]).astype(np.float32))

    def floor(name: str) -> Floats:
        return np.full(len(value), summaries.mean(null[name, eta]), np.float32)

    return {name: real[name, eta] for name in METRICS} | {
        **interval,
        "q_value": q_values(value, null["advantage", eta]),
        "noise_floor": floor("advantage_in_sample"),
        "gamma_floor": floor("gamma"),
        "gamma_q_value": ratio_q_values(gamma, null["gamma", eta]),
    }


def _scores(cube: Cube, plan: Plan, columns: Memberships, models: Ints) -> Estimates:
    estimate = Estimator(cube, plan, models, [plan.queries.budget])

    def audited(batch: Memberships) -> Estimates:
        return {
            key: summaries.mean(found[0], axis=0).astype(np.float32) for key, found in estimate(batch).items()
        }

    alone = Diagonal(cube.at(plan.method, 1), itself(cube), blocks.folds(models, cube.block))
    exposure = mean_advantages(alone, columns).astype(np.float32)
    return in_batches(audited, columns) | {("exposure", eta): exposure for eta in plan.etas}
