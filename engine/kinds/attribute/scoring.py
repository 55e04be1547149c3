"""The ranking attacks: whom each puts first for having the sensitive value, in one run and over all."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logsumexp
from sklearn.tree import DecisionTreeClassifier

from ...arrays import Bools, Floats, Ints
from ...study.attribute import AttributeSettings
from .imputers import Imputations
from .names import BLACKBOX, CONTROL, IMPUTER_NAMES, IMPUTER_PREFIX, NEURON, Target
from .neurons import NeuronAttack, correlations
from .picks import Picks, highest
from .population import SIDES, Draw, Knowledge, Population
from .sensitive import with_value

CURVE_LENGTH = 1_000

Network = Callable[[Floats], list[Floats]]
"""From N inputs to each hidden layer's N × width activations, and last the logits."""


class RankingKey(NamedTuple):
    attack: str
    knowledge: Knowledge
    side: str


@dataclass(frozen=True)
class Neuron:
    knowledge: Knowledge
    rank: int
    layer: int
    """From 1; the last is the logits."""
    unit: int
    correlation: float
    """On the known set, where it was chosen for being high."""
    held_out_correlation: float
    """On the candidates."""


@dataclass(frozen=True)
class Ranked:
    tops: dict[RankingKey, Ints]
    """Rows of the table, best first."""
    neurons: tuple[Neuron, ...] = ()


def rank_by_imputers(
    settings: AttributeSettings, population: Population, run: int, imputed: Imputations
) -> Ranked:
    scores = {
        (IMPUTER_PREFIX + imputer, knowledge): imputation.candidates[:, population.sensitive.target]
        for knowledge, imputations in imputed.items()
        for imputer, imputation in imputations.items()
    }
    return Ranked(_tops(settings, population, population.draws[run], scores))


def rank_by_model(
    settings: AttributeSettings,
    population: Population,
    run: int,
    network: Network,
    imputed: Imputations | None,
) -> Ranked:
    """The neuron and black-box attacks and, if `imputed` is given, their combinations with it."""
    draw, sensitive = population.draws[run], population.sensitive
    candidates = _outputs(population, network, draw.candidates)
    scores: dict[tuple[str, Knowledge], Floats] = {}
    neurons: list[Neuron] = []
    for knowledge, rows in draw.known.items():
        known, marked = _outputs(population, network, rows), sensitive.has_value(rows)
        attack = NeuronAttack.fit(known.activations, marked, settings.neurons)
        alone = {
            NEURON: Scores(attack.score(known.activations), attack.score(candidates.activations)),
            BLACKBOX: Scores(expit(known.margins), expit(candidates.margins)),
        }
        scores[NEURON, knowledge] = alone[NEURON].candidates
        # The margin orders candidates as the confidence does, but does not round to a tie at 1.
        scores[BLACKBOX, knowledge] = candidates.margins
        for imputer in settings.combine if imputed is not None else ():
            assert imputed is not None
            imputation = imputed[knowledge][imputer]
            assert imputation.known is not None
            prior = Scores(imputation.known[:, sensitive.target], imputation.candidates[:, sensitive.target])
            for name, own in alone.items():
                scores[f"{name}_times_{imputer}", knowledge] = own.candidates * prior.candidates
                scores[f"{name}_tree_{imputer}", knowledge] = tree(own, prior, marked)
        again = correlations(candidates.activations[:, attack.neurons], sensitive.has_value(draw.candidates))
        neurons += [
            Neuron(knowledge, place + 1, *candidates.locate(neuron), attack.weights[place], again[place])
            for place, neuron in enumerate(attack.neurons)
        ]
    return Ranked(_tops(settings, population, draw, scores), tuple(neurons))


@dataclass(frozen=True)
class _Outputs:
    activations: Floats
    widths: tuple[int, ...]
    margins: Floats

    def locate(self, neuron: int) -> tuple[int, int]:
        starts = np.cumsum([0, *self.widths])
        layer = int(np.searchsorted(starts, neuron, side="right"))
        return layer, int(neuron - starts[layer - 1])


def _outputs(population: Population, network: Network, rows: Ints) -> _Outputs:
    """Query the model with t* in place of each row's own value."""
    layers = network(with_value(population.dataset, population.sensitive, rows, population.sensitive.target))
    logits = layers[-1].astype(np.float64)
    true = np.arange(logits.shape[1]) == population.dataset.labels[rows, None]
    margins = logits[true] - logsumexp(np.where(true, -np.inf, logits), axis=1)
    return _Outputs(np.hstack(layers), tuple(layer.shape[1] for layer in layers), margins)


def _tops(
    settings: AttributeSettings,
    population: Population,
    draw: Draw,
    scores: dict[tuple[str, Knowledge], Floats],
) -> dict[RankingKey, Ints]:
    count = min(max(CURVE_LENGTH, settings.k[-1]), population.candidates)
    tops = {}
    for side in SIDES:
        part = population.side(side)
        for (attack, knowledge), score in scores.items():
            tops[RankingKey(attack, knowledge, side)] = draw.candidates[part][
                highest(score[part], draw.tiebreak[part], count)
            ]
    return tops


@dataclass(frozen=True)
class Scores:
    """A score in [0, 1] for "is t*", on the known set and on the candidates."""

    known: Floats
    candidates: Floats


def tree(attack: Scores, imputed: Scores, sensitive: Bools) -> Floats:
    """The paper's small decision tree on the two scores. `sensitive` must hold both truth values.

    The authors fit it on a further labelled set, which the imputer never sees. Here it gets the known
    set alone, so that it cannot win by having more data.
    """
    model = DecisionTreeClassifier(max_depth=4, min_samples_split=10, min_samples_leaf=5, random_state=0)
    model.fit(np.column_stack([attack.known, imputed.known]), sensitive)
    found: Floats = model.predict_proba(np.column_stack([attack.candidates, imputed.candidates]))[:, 1]
    return found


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
