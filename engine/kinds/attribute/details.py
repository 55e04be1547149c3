"""Behind the neuron attack's PPV: the neurons that it chose, and the people whom it alone finds."""

import numpy as np
import pandas as pd

from ...arrays import Ints
from .names import CONTROL, IMPUTER_NAMES, NEURON, PLAIN
from .picks import Picks
from .population import Knowledge
from .rankings import Rankings

NEURON_COLUMNS = [
    "known",
    "distribution",
    "private",
    "run",
    "rank",
    "layer",
    "unit",
    "correlation",
    "held_out_correlation",
]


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


def exposure_tables(rankings: Rankings, k: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Training rows with t* that are in the neuron attack's top k and in no imputer's: counts, and the rows.

    Any two rankings disagree, so the counts stand beside the untrained network's and the best imputer's.
    """
    population = rankings.population
    counts, listed = [], []
    for knowledge in filter(population.runs_with, population.knowledge):
        key = {"known": knowledge.size, "distribution": knowledge.distribution, "k": k}
        tops = {
            name: rankings.picks(PLAIN, name, knowledge, "inside").top(k)
            for name in (NEURON, CONTROL, *IMPUTER_NAMES)
        }
        imputers = [tops[name] for name in IMPUTER_NAMES]
        exposed = _found_only(tops[NEURON], imputers)
        runs = len(tops[NEURON].rows)
        counts.append(
            {
                **key,
                "runs": runs,
                "model_only": len(exposed) / runs,
                "untrained_only": len(_found_only(tops[CONTROL], imputers)) / runs,
                "imputer_only": len(_found_only(max(imputers, key=lambda one: one.rate), [tops[NEURON]]))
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
