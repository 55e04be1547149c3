"""One secret in detail: its held-out scores, and the queries that give it away."""

import numpy as np
import pandas as pd
from scipy.special import stdtr

from ..arrays import Bools, Floats, Ints
from . import blocks
from .auditors.base import Auditor
from .cube import Cube
from .protocols import Plan
from .rule import fit_rule


def held_out_scores(auditor: Auditor, member: Bools) -> Floats:
    """M × R scores for the cube's one secret, each made without that model's membership bit."""
    scores, budget = np.empty((len(member), auditor.queries.repeats)), auditor.queries.budget
    for place, (fit, test) in enumerate(auditor.folds):
        for repeat, score in enumerate(
            auditor.scores(place, np.zeros(1, np.intp), member[fit, None], [budget])
        ):
            scores[test, repeat] = (np.subtract(*score) if isinstance(score, tuple) else score)[0]
    return scores


def roc(scores: Floats, member: Bools) -> pd.DataFrame:
    """`tpr` at each `fpr` that the non-members can resolve, averaged over the columns of `scores`."""
    inside, outside = scores[member], -np.sort(-scores[~member], axis=0)
    allowed = np.arange(len(outside))
    tpr = (inside[None] > outside[:, None]).mean((1, 2))
    return pd.DataFrame({"fpr": np.append(allowed / len(outside), 1), "tpr": np.append(tpr, 1)})


def query_effects(cube: Cube, plan: Plan) -> pd.DataFrame:
    """A row for each probe that the plan may ask about the cube's one secret, strongest first.

    `p` and `c` are whitened curiosity and compliance signals. `p_a` and `p_b` are `p` on each half of
    the models. `p_value` is the two-sample t-test's, Bonferroni-corrected for the number of probes.
    """
    models, member = np.arange(cube.models), cube.member[:, 0]
    probes = np.union1d(plan.queries.own, plan.queries.shared_for(models))
    honest, dishonest = cube.at(plan.method, 1)[:, probes], cube.at(plan.method, plan.etas[0])

    def curiosity(rows: Ints) -> Floats:
        if member[rows].all() or not member[rows].any():
            return np.full(len(probes), np.nan)
        return fit_rule(honest[rows][member[rows]], honest[rows][~member[rows]]).distance

    p = curiosity(models)
    c = fit_rule(honest, dishonest[:, probes.clip(None, dishonest.shape[1] - 1)]).distance
    t = p * np.sqrt(member.sum() * (~member).sum() / cube.models)
    first, second = blocks.halves(models, cube.block)
    effects = pd.DataFrame(
        {
            "sample": cube.probes.ids[probes],
            "role": cube.probes.roles[probes],
            "p": p,
            "c": np.where((probes < dishonest.shape[1]) & bool(cube.etas), c, np.nan),
            "p_a": curiosity(first),
            "p_b": curiosity(second),
            "p_value": np.minimum(2 * stdtr(cube.models - 2, -np.abs(t)) * len(probes), 1),
        }
    )
    return effects.sort_values("p", key=np.abs, ascending=False, ignore_index=True)
