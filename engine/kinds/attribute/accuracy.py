"""The accuracy table: earlier attacks, which guess every candidate's value, beside imputation."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ...arrays import Bools
from . import value_attacks
from .imputers import Imputations
from .names import IMPUTER_NAMES, IMPUTER_PREFIX, MOST_COMMON, Target, role
from .picks import Picks, over_best, with_q_values
from .population import SIDES, Knowledge, Population
from .scoring import Network
from .sensitive import with_value

Guesses = dict[Knowledge, dict[str, Bools]]
"""Whether each attack guessed each of a run's candidates right."""


def guess_values(population: Population, run: int, network: Network, imputed: Imputations) -> Guesses:
    dataset, sensitive, draw = population.dataset, population.sensitive, population.draws[run]
    responses = value_attacks.Responses.from_logits(
        (
            network(with_value(dataset, sensitive, draw.candidates, value))[-1]
            for value in range(sensitive.values)
        ),
        dataset.labels[draw.candidates],
    )
    published = value_attacks.Performance.from_logits(
        network(dataset.inputs(population.training))[-1], dataset.labels[population.training]
    )
    cai, csmia = value_attacks.cai(responses), value_attacks.csmia(responses)
    found = {}
    for knowledge, rows in draw.known.items():
        prior = np.bincount(sensitive.codes[rows], minlength=sensitive.values) / len(rows)
        guesses = {
            MOST_COMMON: prior.argmax(),
            **{
                IMPUTER_PREFIX + name: one.candidates.argmax(axis=1)
                for name, one in imputed[knowledge].items()
            },
            "fredrikson": value_attacks.fredrikson(responses, prior, published),
            "yeom": value_attacks.yeom(responses, prior, published),
            "cai": cai,
            "wcai": value_attacks.wcai(responses, imputed[knowledge]["mlp"].candidates),
            "csmia": csmia,
        }
        found[knowledge] = {
            name: guess == sensitive.codes[draw.candidates] for name, guess in guesses.items()
        }
    return found


def accuracy_table(population: Population, guesses: Mapping[Target, Sequence[Guesses]]) -> pd.DataFrame:
    """`advantage` is over the best guess that needs no model, the most common value included."""
    rows = []
    for target, by_run in guesses.items():
        for knowledge in population.knowledge:
            runs = population.runs_with(knowledge)
            for side in SIDES if runs else ():
                part = population.side(side)
                candidates = np.stack([population.draws[run].candidates[part] for run in runs])
                picks = {
                    attack: Picks(
                        candidates, np.stack([by_run[run][knowledge][attack][part] for run in runs])
                    )
                    for attack in by_run[runs[0]][knowledge]
                }
                baselines = [picks[name] for name in (MOST_COMMON, *IMPUTER_NAMES)]
                rows += [
                    {
                        "attack": attack,
                        "known": knowledge.size,
                        "distribution": knowledge.distribution,
                        "candidates": side,
                        "private": target.private,
                        "role": role(attack),
                        "runs": len(runs),
                        "accuracy": own.rate,
                        "accuracy_sd": own.spread,
                        **over_best(own, baselines).columns("advantage", tested=role(attack) == "attack"),
                    }
                    for attack, own in picks.items()
                ]
    return with_q_values(pd.DataFrame(rows), "advantage", ["private", "candidates"])
