"""Every run's rankings, gathered for comparison."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from .names import BLACKBOX, CONTROL, IMPUTER_NAMES, NEURON, Target
from .picks import Picks
from .population import Knowledge, Population
from .scoring import Ranked, RankingKey


@dataclass(frozen=True)
class Rankings:
    population: Population
    imputers: Sequence[Ranked]
    """One a run, as are the others."""
    untrained: Sequence[Ranked]
    models: Mapping[Target, Sequence[Ranked]]

    def attacks(self, target: Target) -> list[str]:
        """What is reported for this target. An unlearned one would only repeat the imputers."""
        seen = dict.fromkeys(key.attack for ranked in self.models[target] for key in ranked.tops)
        attacks = list(dict.fromkeys([NEURON, BLACKBOX, *seen]))
        return attacks if target.method else [*IMPUTER_NAMES, *attacks, CONTROL]

    def picks(self, target: Target, attack: str, knowledge: Knowledge, side: str) -> Picks:
        """Over the runs that have this known set, of which there must be one."""
        if attack == CONTROL:
            by_run, attack = self.untrained, NEURON
        else:
            by_run = self.imputers if attack in IMPUTER_NAMES else self.models[target]
        key = RankingKey(attack, knowledge, side)
        rows = np.stack([by_run[run].tops[key] for run in self.population.runs_with(knowledge)])
        return Picks(rows, self.population.sensitive.has_value(rows))

    def base_rate(self, knowledge: Knowledge, side: str) -> float:
        population = self.population
        runs = population.runs_with(knowledge) or range(len(population.draws))
        rows = np.stack([population.draws[run].candidates[population.side(side)] for run in runs])
        return float(population.sensitive.has_value(rows).mean())
