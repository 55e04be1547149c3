"""What one audit leaks about each secret, at one budget."""

from dataclasses import replace

import numpy as np
import pandas as pd
import scipy

from ..arrays import Floats, Ints
from ..theory import transfer
from . import blocks, summaries
from .advantage import mean_advantages
from .auditors.choice import auditor_of, chosen_q_values
from .auditors.guided import Guided
from .batches import Memberships, in_batches, together
from .cube import Cube
from .curves import interval_of_one
from .estimates import Estimates, Estimator
from .protocols import Choice, Plan, exposure_plan
from .residuals import residual_test
from .significance import ratio_q_values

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
GUIDED_METRICS = ("advantage_steady", "evidence")
"""Those that a study with a guide has as well. Its q-values are then those of `evidence`."""
PERCENTILES = np.linspace(0, 100, 201)
_LEAST_PREDICTED = 0.001
"""The mean of `predicted` where none is measured, so that it still ranks."""


def leakage(
    cube: Cube, plan: Plan, decoys: Memberships, exposed: list[Floats] | None = None, signs: bool = False
) -> dict[str, pd.DataFrame]:
    """Score every secret and decoy at the plan's whole budget, averaged over its query sets.

    `sample_leakage` has a row a secret and η. `sample_halves` has the same rows, with each metric
    estimated on each half of the models alone (`…_a`, `…_b`). `decoy_leakage` has the decoys' percentiles.
    `unvaried_leakage`, if there are such samples, has `predicted` for the retained ones that are no secret.
    `exposed` is the method's `exposures`, where they are known already. With `signs`, q-values test the
    advantage itself even where there is a guide.
    """
    metrics = METRICS if signs or cube.guide is None else METRICS + GUIDED_METRICS
    scores = (each for group in _groups(cube, decoys) for each in _scores(cube, plan, *group, metrics))
    real, null, *parts = (
        each | {("exposure", eta): exposure for eta in plan.etas}
        for each, exposure in zip(scores, exposed or exposures(cube, plan, decoys), strict=True)
    )
    count, advantage = len(cube.secrets.ids), real["advantage", plan.etas[0]]
    ids = pd.Categorical.from_codes(np.arange(count), pd.Index(cube.secrets.ids))
    predicted = _predicted(cube, plan, advantage)
    more = {
        "auditor": pd.Categorical.from_codes(np.zeros(count, np.int8), [plan.auditor.name]),
        "advantage_diagonal": advantage if plan.auditor.name == Choice().name else _diagonal(cube, plan),
        "exposure_auditor": pd.Categorical.from_codes(np.zeros(count, np.int8), [plan.exposure_auditor.name]),
    } | ({} if predicted is None else {"predicted": predicted[:count]})
    tables: dict[str, list[pd.DataFrame]] = {}
    for eta in plan.etas:
        key = {"method": plan.method, "eta": eta, "protocol": plan.protocol, "budget": plan.queries.budget}
        halved = {
            f"{name}_{half}": part[name, eta]
            for name in metrics
            for half, part in zip("ab", parts, strict=True)
        }
        floors = {name: summaries.percentile(null[name, eta], PERCENTILES) for name in metrics}
        found = {
            "sample_leakage": {"sample": ids} | _columns(plan, real, null, eta, metrics) | more,
            "sample_halves": {"sample": ids} | halved,
            "decoy_leakage": {"percentile": PERCENTILES} | floors,
        }
        if cube.guide is not None and predicted is not None and len(predicted) > count:
            found["unvaried_leakage"] = {
                "sample": pd.Categorical(cube.guide.unvaried),
                "predicted": predicted[count:],
            }
        for name, columns in found.items():
            tables.setdefault(name, []).append(pd.DataFrame(key | columns))
    return {name: pd.concat(table, ignore_index=True) for name, table in tables.items()}


def exposures(cube: Cube, plan: Plan, decoys: Memberships) -> list[Floats]:
    """The advantage from each secret's own sample alone, which is the same under every protocol."""
    alone = exposure_plan(cube, plan)
    return [
        mean_advantages(auditor_of(cube, alone, models), columns).astype(np.float32)
        for groups, models in _groups(cube, decoys)
        for columns in groups
    ]


def _groups(cube: Cube, decoys: Memberships) -> list[tuple[list[Memberships], Ints]]:
    """The secrets and the decoys on all the models, then the secrets on each half of them."""
    models, secrets = np.arange(cube.models), Memberships.secrets(cube)
    return [([secrets, decoys], models), *(([secrets], half) for half in blocks.halves(models, cube.block))]


def _columns(
    plan: Plan, real: Estimates, null: Estimates, eta: float, metrics: tuple[str, ...]
) -> dict[str, Floats]:
    tested = "evidence" if "evidence" in metrics else "advantage"
    value, gamma = real["advantage", eta], real["gamma", eta]
    interval = interval_of_one(value, summaries.spread(null["advantage", eta]).astype(np.float32))

    def floor(name: str) -> Floats:
        return np.full(len(value), summaries.mean(null[name, eta]), np.float32)

    return {name: real[name, eta] for name in metrics} | {
        **interval,
        "q_value": chosen_q_values(real[tested, eta], null[tested, eta], plan.auditor.among),
        "noise_floor": floor("advantage_in_sample"),
        "gamma_floor": floor("gamma"),
        "gamma_q_value": ratio_q_values(gamma, null["gamma", eta]),
        "exposure_q_value": chosen_q_values(
            real["exposure", eta], null["exposure", eta], plan.exposure_auditor.among
        ),
    }


def _scores(
    cube: Cube, plan: Plan, groups: list[Memberships], models: Ints, metrics: tuple[str, ...]
) -> list[Estimates]:
    whole = [plan.queries.budget]
    estimate = Estimator(cube, plan, models, whole)
    tested = "evidence" in metrics and estimate.auditor.explains
    given = estimate.auditor, Memberships.secrets(cube), cube.predicted(plan.method) if tested else None

    def audited(batch: Memberships) -> Estimates:
        honest = estimate.of_honest(batch)
        counted = honest["advantage"]
        if tested:
            found = residual_test(*given, batch, whole, pooled=True)
            evidence, steady = (np.where(np.isnan(counted[:, :1]), np.nan, each) for each in found)
            honest |= {"advantage_steady": steady, "evidence": evidence}
        elif "evidence" in metrics:
            honest |= {"advantage_steady": counted, "evidence": counted * len(models) ** 0.5}
        return {
            (name, eta): summaries.mean(values[0], axis=0).astype(np.float32)
            for eta, papers in estimate.by_eta(batch)
            for name, values in (honest | papers).items()
        }

    return together(audited, *groups)


def _diagonal(cube: Cube, plan: Plan) -> Floats:
    auditor = auditor_of(cube, replace(plan, auditor=Choice()))
    return mean_advantages(auditor, Memberships.secrets(cube)).astype(np.float32)


def _predicted(cube: Cube, plan: Plan, advantage: Floats) -> Floats | None:
    """For each row of the guide, Eq. 12 at its distance, times the one scale that gives the measured mean.

    No surrogate was asked about an unvaried sample itself, so those have no value under own queries.
    """
    if (
        cube.guide is None
        or cube.score_only
        or not (cube.guide.from_pilots or plan.auditor.name == Guided.name)
    ):
        return None
    folds, queries = blocks.no_folds(np.arange(cube.models)), replace(plan.queries, choose=None)
    guided = Guided(cube.at(plan.method, 1), queries, folds, cube.effects(plan.method))
    distances = np.full(len(cube.guide.own), np.nan)
    rows = (
        np.flatnonzero(queries.answered(guided.responses))
        if queries.own.shape[1]
        else np.arange(len(distances))
    )
    if guided.applies() and len(rows):
        batches = Memberships(np.empty((0, len(rows)), bool), rows)
        distances[rows] = in_batches(lambda batch: {0: guided.distances(batch.sources)}, batches)[0]
    fitted = distances[: len(advantage)][np.isfinite(advantage)]
    if not (typical := summaries.mean(fitted)) > 0:
        return (distances * 0).astype(np.float32)
    mean = max(float(summaries.mean(advantage)), _LEAST_PREDICTED)

    def excess(log_scale: float) -> float:
        return float(summaries.mean(transfer.advantage(np.exp(log_scale) * fitted / typical))) - mean

    scale = np.exp(scipy.optimize.brentq(excess, -12, 3) if excess(3) > 0 else 3)
    return transfer.advantage(scale * distances / typical).astype(np.float32)
