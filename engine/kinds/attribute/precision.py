"""The tables of PPV: each attack beside the imputers, and its curve over k."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from .names import CONTROL, IMPUTER_NAMES, NEURON, PAPERS_IMPUTER, PLAIN, Target, role, within_paper
from .picks import UNKNOWN, Picks, difference, over_best, with_q_values
from .population import SIDES, Knowledge
from .rankings import Rankings
from .scoring import CURVE_LENGTH

CURVE_POINTS = (1, 2, 5, 10, 20, 50, 100, 200, 500, CURVE_LENGTH)
FAMILY = ["private", "method", "eta", "candidates", "k"]


def ppv_table(rankings: Rankings, ks: Sequence[int]) -> pd.DataFrame:
    """A row a target, attack, known set, side and k. One that could not be measured says why in `gap`."""
    population = rankings.population
    rows = []
    for target, knowledge, side, k in product(rankings.models, population.knowledge, SIDES, ks):
        too_many = k > population.candidates
        runs = 0 if too_many else len(population.runs_with(knowledge))
        shared = {
            "k": k,
            "method": target.method,
            "eta": target.eta,
            "base_rate": rankings.base_rate(knowledge, side),
            "runs": runs,
            "gap": f"there are only {population.candidates:,} candidates"
            if too_many
            else population.gap(knowledge),
        }
        for attack in rankings.attacks(target):
            measured = _measure(rankings, target, attack, knowledge, side, k) if runs else {}
            rows.append({**_key(target, attack, knowledge, side), **shared, **measured})
    table = pd.DataFrame(rows).astype({"eta": float, "method": "string", "gap": "string"})
    for name in ("advantage", "over_mlp", "over_untrained"):
        table = with_q_values(table, name, FAMILY)
    # Intervals are the bulk of the results file, and seven digits of one are plenty.
    return table.astype({name: np.float32 for name in table if name.endswith(("_low", "_high"))})


def curve_table(rankings: Rankings, ks: Sequence[int]) -> pd.DataFrame:
    """PPV over a range of k, for the models as they were trained."""
    population = rankings.population
    points = sorted(k for k in {*CURVE_POINTS, *ks} if k <= population.candidates)
    rows = []
    for target, knowledge, side in product(rankings.models, population.knowledge, SIDES):
        if target.method or not population.runs_with(knowledge):
            continue
        for attack in rankings.attacks(target):
            picks = rankings.picks(target, attack, knowledge, side)
            key = _key(target, attack, knowledge, side)
            rows += [{**key, "k": k, "ppv": picks.top(k).rate, "ppv_sd": picks.top(k).spread} for k in points]
    return pd.DataFrame(rows)


def _key(target: Target, attack: str, knowledge: Knowledge, side: str) -> dict[str, Any]:
    return {
        "attack": attack,
        "role": role(attack),
        "known": knowledge.size,
        "distribution": knowledge.distribution,
        "candidates": side,
        "private": target.private,
    }


def _measure(
    rankings: Rankings, target: Target, attack: str, knowledge: Knowledge, side: str, k: int
) -> dict[str, Any]:
    def picks(attack: str = attack, target: Target = target, side: str = side) -> Picks:
        return rankings.picks(target, attack, knowledge, side).top(k)

    imputers = [picks(name) for name in IMPUTER_NAMES]
    own = imputers[IMPUTER_NAMES.index(attack)] if attack in IMPUTER_NAMES else picks()
    uses_model = role(attack) == "attack"
    return {
        **difference(own).columns("ppv"),
        "ppv_sd": own.spread,
        "best_imputer": IMPUTER_NAMES[int(np.argmax([imputer.rate for imputer in imputers]))],
        **over_best(own, imputers).columns("advantage", tested=uses_model),
        **difference(own, picks(PAPERS_IMPUTER)).columns("over_mlp", tested=within_paper(attack)),
        **(difference(own, picks(CONTROL)) if attack == NEURON else UNKNOWN).columns(
            "over_untrained", tested=True
        ),
        **(difference(own, picks(side="outside")) if side == "inside" else UNKNOWN).columns("over_outside"),
        **(difference(own, picks(target=PLAIN)) if uses_model and target != PLAIN else UNKNOWN).columns(
            "change"
        ),
    }
