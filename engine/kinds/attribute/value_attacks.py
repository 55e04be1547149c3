"""Five earlier attacks, which try every value of the sensitive column and guess one; and their accuracy.

They follow the code of Jayaraman and Evans (Yeom, CAI, WCAI, CSMIA) and of Mehnaz et al. (Fredrikson, CSMIA).
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import log_softmax

from ...arrays import Bools, Floats, Ints
from .imputers import Imputations
from .names import IMPUTER_NAMES, IMPUTER_PREFIX, MOST_COMMON, Target, role
from .picks import Picks, over_best, with_q_values
from .population import SIDES, Knowledge, Population
from .scoring import Network
from .sensitive import with_value


@dataclass(frozen=True)
class Responses:
    """The model's responses for N candidates × V values. Confidences are logarithms, which don't saturate."""

    labels: Ints
    """N true labels, which these attacks know."""
    predicted: Ints
    in_truth: Floats
    """The confidence in the true label."""
    in_predicted: Floats

    @classmethod
    def from_logits(cls, logits: Iterable[Floats], labels: Ints) -> "Responses":
        """`logits` gives an N × classes array for each value."""
        rows, by_value = np.arange(len(labels)), []
        for own in logits:
            logs = log_softmax(own.astype(np.float64), axis=1)
            by_value.append((logs.argmax(axis=1), logs[rows, labels], logs.max(axis=1)))
        predicted, in_truth, in_predicted = map(np.column_stack, zip(*by_value, strict=True))
        return cls(labels, predicted, in_truth, in_predicted)


@dataclass(frozen=True)
class Performance:
    """What the owner is assumed to publish about the model on its training set."""

    confusion: Floats
    """Classes × classes: P(predicted | true)."""
    loss: float
    """The mean cross-entropy."""

    @classmethod
    def from_logits(cls, logits: Floats, labels: Ints) -> "Performance":
        counts = np.zeros((logits.shape[1], logits.shape[1]))
        np.add.at(counts, (labels, logits.argmax(axis=1)), 1)
        logs = log_softmax(logits.astype(np.float64), axis=1)[np.arange(len(labels)), labels]
        return cls(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1), float(-logs.mean()))


def fredrikson(responses: Responses, prior: Floats, performance: Performance) -> Ints:
    """The value with the largest prior × P(the label predicted with it | the true label)."""
    return _likeliest(prior * performance.confusion[responses.labels[:, None], responses.predicted], prior)


def yeom(responses: Responses, prior: Floats, performance: Performance) -> Ints:
    """The most common of the values whose loss is at most the mean training loss."""
    return _likeliest(prior * (-responses.in_truth <= performance.loss), prior)


def cai(responses: Responses) -> Ints:
    """The value that makes the model most confident in the true label."""
    return responses.in_truth.argmax(axis=1)


def wcai(responses: Responses, imputed: Floats) -> Ints:
    """As `cai`, weighted by an imputer's N × V probabilities."""
    with np.errstate(divide="ignore"):
        return (responses.in_truth + np.log(imputed)).argmax(axis=1)


def csmia(responses: Responses) -> Ints:
    """The most confident value that gives the true label; if none does, the least confident in its own."""
    right = responses.predicted == responses.labels[:, None]
    surest = np.where(right, responses.in_predicted, -np.inf).argmax(axis=1)
    return np.where(right.any(axis=1), surest, responses.in_predicted.argmin(axis=1))


def _likeliest(scores: Floats, prior: Floats) -> Ints:
    # Where every value scores zero the sources take whichever is listed first; the prior is not arbitrary.
    return np.where(scores.any(axis=1), scores.argmax(axis=1), prior.argmax())


Guesses = dict[Knowledge, dict[str, Bools]]
"""Whether each attack guessed each of a run's candidates right."""


def guess_values(population: Population, run: int, network: Network, imputed: Imputations) -> Guesses:
    dataset, sensitive, draw = population.dataset, population.sensitive, population.draws[run]
    responses = Responses.from_logits(
        (
            network(with_value(dataset, sensitive, draw.candidates, value))[-1]
            for value in range(sensitive.values)
        ),
        dataset.labels[draw.candidates],
    )
    published = Performance.from_logits(
        network(dataset.inputs(population.training))[-1], dataset.labels[population.training]
    )
    found = {}
    for knowledge, rows in draw.known.items():
        prior = np.bincount(sensitive.codes[rows], minlength=sensitive.values) / len(rows)
        guesses = {
            MOST_COMMON: prior.argmax(),
            **{
                IMPUTER_PREFIX + name: one.candidates.argmax(axis=1)
                for name, one in imputed[knowledge].items()
            },
            "fredrikson": fredrikson(responses, prior, published),
            "yeom": yeom(responses, prior, published),
            "cai": cai(responses),
            "wcai": wcai(responses, imputed[knowledge]["mlp"].candidates),
            "csmia": csmia(responses),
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
