"""The trade-off over budgets: error against advantage, each beside what the decoys give."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints
from ..theory import transfer
from . import blocks, summaries
from .advantage import advantage, advantages
from .auditors.choice import auditor_of
from .auditors.diagonal import Diagonal
from .batches import Memberships, in_threads, together
from .compliance import Z95, Mistakes, mistakes
from .cube import Cube
from .estimates import Estimates, Estimator
from .intervals import mean_over_secrets
from .protocols import Choice, Plan

CURVE_DECOYS = 1_000
FLOORS = {
    "advantage_in_sample": "noise_floor",
    "bound": "bound_floor",
    "gamma": "gamma_floor",
    "gamma_raw": "gamma_raw_floor",
    "r_perp": "r_perp_floor",
    "trial_advantage": "trial_floor",
    "trial_bound": "trial_bound_floor",
}
"""Each in-sample estimate, and the column that holds its mean over decoys."""
_TAILS = {
    "advantage": "decoy",
    "advantage_in_sample": "noise_floor",
    "trial_advantage": "trial_floor",
    "trial_bound": "trial_bound_floor",
}
OF_DECOYS = (*FLOORS.values(), "decoys", "decoy_sd", "noise_floor_sd")
"""The columns that are the same whichever secrets a curve is of."""
_LEVELS = (90, 99)
_POINTS = ("advantage", "trial_advantage")


@dataclass(frozen=True)
class Curves:
    tradeoff: pd.DataFrame
    """A row an η and budget."""
    query_sets: pd.DataFrame
    """A row an η, budget and query set: the points around each centroid of Fig. 1."""


def curves(cube: Cube, plan: Plan, secrets: Ints, decoys: Memberships | None) -> Curves:
    """The curves of the mean over `secrets`. Without decoys they have no floors and no intervals."""
    models, budgets = np.arange(cube.models), np.arange(1, plan.queries.budget + 1)

    def made(folds: list[blocks.Fold]) -> dict[float, Mistakes]:
        return {eta: _mistakes(cube, plan, eta, secrets, folds) for eta in plan.etas}

    trials, unseen = in_threads(made, [blocks.no_folds(models), blocks.unseen_folds(cube, plan.designed_on)])
    groups = [Memberships.secrets(cube, secrets), *([decoys] if decoys else [])]
    (real, *nulls), points = _estimates(cube, plan, groups, trials)
    null = nulls[0] if nulls else None
    diagonal = real["advantage", plan.etas[0]]
    if plan.auditor.name != Diagonal.name:
        auditor = auditor_of(cube, replace(plan, auditor=Choice()))
        diagonal = summaries.mean(
            advantages(auditor, Memberships.secrets(cube, secrets), budgets.tolist()), 1
        )
    named = {"auditor": plan.auditor.name, "advantage_diagonal": summaries.mean(diagonal)}
    tradeoff, query_sets = [], []
    for eta in plan.etas:
        held_out = unseen[eta]
        key = {"method": plan.method, "eta": eta, "protocol": plan.protocol}
        columns = (
            _errors(held_out)
            | {"trial_error": trials[eta].error.mean(1)}
            | _leaks(real, null, eta, plan.auditor.among)
        )
        tradeoff.append(
            pd.DataFrame(key | {"budget": budgets} | columns | _ceiling(cube, plan, budgets) | named)
        )
        budget, repeat = np.meshgrid(budgets, np.arange(plan.queries.repeats), indexing="ij")
        per_set = {"error": held_out.error, "trial_error": trials[eta].error}
        per_set |= {name: points[name] for name in _POINTS}
        flat = {name: values.ravel().astype(np.float32) for name, values in per_set.items()}
        query_sets.append(pd.DataFrame(key | {"budget": budget.ravel(), "repeat": repeat.ravel()} | flat))
    return Curves(pd.concat(tradeoff, ignore_index=True), pd.concat(query_sets, ignore_index=True))


def interval_of_one(value: Floats, decoy_sd: Floats) -> dict[str, Floats]:
    """95% limits of one secret's advantage. Binomial ones would be too narrow under cross-fitting."""
    width = Z95 * decoy_sd
    return {"advantage_low": np.maximum(value - width, -1), "advantage_high": np.minimum(value + width, 1)}


def _mistakes(cube: Cube, plan: Plan, eta: float, secrets: Ints, folds: list[blocks.Fold]) -> Mistakes:
    dishonest = cube.at(plan.method, eta)
    secrets = secrets[plan.queries.of(secrets).answered(dishonest)]
    if not cube.etas or not len(secrets):
        unknown = np.full((plan.queries.budget, plan.queries.repeats, cube.models), np.nan)
        return Mistakes(unknown, unknown)
    return mistakes(cube.at(plan.method, 1), dishonest, plan.queries.of(secrets), folds)


def _estimates(
    cube: Cube, plan: Plan, groups: list[Memberships], trials: dict[float, Mistakes]
) -> tuple[list[Estimates], dict[str, Floats]]:
    """Each group's estimates, B × C; and the first group's points, B × R, averaged over its columns."""
    models, budgets = np.arange(cube.models), range(1, plan.queries.budget + 1)
    # No mistake in M trials only shows an error below about 1/M; at 0 the bound would be 1 for any γ_Q.
    errors = {eta: trial.error.clip(1 / cube.models, 1).astype(np.float32) for eta, trial in trials.items()}

    estimate = Estimator(cube, plan, models, budgets)
    papers = Diagonal(cube.at(plan.method, 1), plan.queries, blocks.no_folds(models))

    def reduced(found: dict[str, Floats]) -> dict[str, Floats]:
        return {name: summaries.mean(values, axis=1) for name, values in found.items()}

    def work(batch: Memberships) -> Estimates:
        honest = estimate.of_honest(batch) | {"trial_advantage": advantage(papers, batch, budgets)}
        found: Estimates = {(f"{name} by set", 1.0): honest[name] for name in _POINTS}
        means = reduced(honest)
        for eta, at_eta in estimate.by_eta(batch):
            bound = {"trial_bound": transfer.bound(at_eta["gamma_raw"], errors[eta][:, :, None])}
            found |= {(name, eta): values for name, values in (means | reduced(at_eta | bound)).items()}
        return found

    found = together(work, *groups)
    by_set = [{name: each.pop((f"{name} by set", 1.0)) for name in _POINTS} for each in found]
    return found, {name: summaries.mean(values) for name, values in by_set[0].items()}


def _errors(held_out: Mistakes) -> dict[str, Floats]:
    low, high = held_out.interval()
    return {
        "error": held_out.error.mean(1),
        "error_low": low,
        "error_high": high,
        "alpha": held_out.alpha.mean((1, 2)),
        "alpha_prime": held_out.alpha_prime.mean((1, 2)),
    }


def _leaks(real: Estimates, null: Estimates | None, eta: float, auditors: int) -> dict[str, Floats | Ints]:
    columns: dict[str, Floats | Ints] = {
        name: summaries.mean(v) for (name, at), v in real.items() if at == eta
    }
    columns["secrets"] = summaries.count(real["advantage", eta])
    if null is None:
        return columns
    for name, choices, limit in (("advantage", auditors, 1), ("signal", 1, np.inf)):
        columns |= mean_over_secrets(name, real[name, eta], null[name, eta], choices, limit)
    columns["decoys"] = summaries.count(null["advantage", eta])
    columns["decoy_sd"] = summaries.spread(null["advantage", eta])
    columns["noise_floor_sd"] = summaries.spread(null["advantage_in_sample", eta])
    columns |= {floor: summaries.mean(null[name, eta]) for name, floor in FLOORS.items()}
    for name, floor in _TAILS.items():
        tails = (summaries.percentile(each[name, eta], np.array(_LEVELS, float)) for each in (real, null))
        for level, of_real, of_null in zip(_LEVELS, *tails, strict=True):
            columns |= {f"{name}_p{level}": of_real, f"{floor}_p{level}": of_null}
    return columns


def _ceiling(cube: Cube, plan: Plan, budgets: Ints) -> dict[str, Floats]:
    """2Φ(√(T/n)) − 1: what the mean β cannot pass when n independent secrets share their queries."""
    if cube.population is None or plan.queries.own.shape[1] or cube.secrets.kind == "property":
        return {"ceiling": np.full(len(budgets), np.nan)}
    return {"ceiling": transfer.advantage(2 * np.sqrt(budgets / cube.population))}
