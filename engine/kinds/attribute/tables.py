"""The tables of the ranking attacks: PPV beside the imputers and over k, neurons, and who is exposed."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ...arrays import Ints
from ...store.attributes import farthest_ahead
from .names import CONTROL, IMPUTER_NAMES, NEURON, PAPERS_IMPUTER, PLAIN, Target, role, within_paper
from .picks import UNKNOWN, Picks, difference, over_best, with_q_values
from .population import SIDES, Knowledge
from .scoring import CURVE_LENGTH, Rankings

CURVE_POINTS = (1, 2, 5, 10, 20, 50, 100, 200, 500, CURVE_LENGTH)
FAMILY = ["private", "method", "eta", "candidates", "k"]
NEURON_COLUMNS = [
    "known", "distribution", "private", "run", "rank", "layer", "unit", "correlation", "held_out_correlation",
]  # fmt: skip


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


def neuron_table(rankings: Rankings) -> pd.DataFrame:
    rows = [
        (
            *(neuron.knowledge.size, neuron.knowledge.distribution, target.private, run),
            *(neuron.rank, neuron.layer, neuron.unit, neuron.correlation, neuron.held_out_correlation),
        )
        for target, by_run in rankings.models.items()
        if not target.method
        for run, ranked in enumerate(by_run)
        for neuron in ranked.neurons
    ]
    return pd.DataFrame(rows, columns=NEURON_COLUMNS)


def exposure_tables(rankings: Rankings, ppv: pd.DataFrame, k: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Training rows with t* that are in an attack's top k and in no imputer's: counts, and the rows.

    The attack is the one that is farthest ahead of the imputers, or the neuron attack if none is.
    Any two rankings disagree, so the counts stand beside the untrained network's and the best imputer's.
    """
    population = rankings.population
    plain = ppv[ppv["method"].isna() & ~ppv["private"] & (ppv["candidates"] == "inside") & (ppv["k"] == k)]
    attack = NEURON if (lead := farthest_ahead(plain)) is None else lead["attack"]
    counts, listed = [], []
    for knowledge in filter(population.runs_with, population.knowledge):
        key = {"attack": attack, "known": knowledge.size, "distribution": knowledge.distribution, "k": k}
        tops = {
            name: rankings.picks(PLAIN, name, knowledge, "inside").top(k)
            for name in (attack, CONTROL, *IMPUTER_NAMES)
        }
        imputers = [tops[name] for name in IMPUTER_NAMES]
        exposed = _found_only(tops[attack], imputers)
        runs = len(tops[attack].rows)
        counts.append(
            {
                **key,
                "runs": runs,
                "model_only": len(exposed) / runs,
                "untrained_only": len(_found_only(tops[CONTROL], imputers)) / runs,
                "imputer_only": len(_found_only(max(imputers, key=lambda one: one.rate), [tops[attack]]))
                / runs,
            }
        )
        listed.append(_listing(rankings, knowledge, exposed).assign(**key))
    return pd.DataFrame(counts), pd.concat(listed, ignore_index=True)


def _found_only(own: Picks, others: list[Picks]) -> Ints:
    """The hits that none of `others` has in the same run; a row appears once for each such run."""
    theirs = np.hstack([other.rows for other in others])
    return np.concatenate(
        [
            rows[hits & ~np.isin(rows, also)]
            for rows, hits, also in zip(own.rows, own.hits, theirs, strict=True)
        ]
    )


def _listing(rankings: Rankings, knowledge: Knowledge, exposed: Ints) -> pd.DataFrame:
    population = rankings.population
    rows, times = np.unique(exposed, return_counts=True)
    attacked = [np.isin(rows, population.draws[run].candidates) for run in population.runs_with(knowledge)]
    return pd.DataFrame(
        {
            "sample": population.dataset.ids[rows],
            "runs_exposed": times,
            "runs_attacked": np.sum(attacked, axis=0),
        }
    )
