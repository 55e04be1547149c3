"""Five earlier attacks. Each tries every value of the sensitive column and guesses one.

They follow the code of Jayaraman and Evans (Yeom, CAI, WCAI, CSMIA) and of Mehnaz et al. (Fredrikson, CSMIA).
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax

from ...arrays import Floats, Ints


@dataclass(frozen=True)
class Answers:
    """The model's answers for N candidates × V values. Confidences are logarithms, which don't saturate."""

    labels: Ints
    """N true labels, which these attacks know."""
    predicted: Ints
    in_truth: Floats
    """The confidence in the true label."""
    in_predicted: Floats

    @classmethod
    def from_logits(cls, logits: Iterable[Floats], labels: Ints) -> "Answers":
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


def fredrikson(answers: Answers, prior: Floats, performance: Performance) -> Ints:
    """The value with the largest prior × P(the label predicted with it | the true label)."""
    return _likeliest(prior * performance.confusion[answers.labels[:, None], answers.predicted], prior)


def yeom(answers: Answers, prior: Floats, performance: Performance) -> Ints:
    """The most common of the values whose loss is at most the mean training loss."""
    return _likeliest(prior * (-answers.in_truth <= performance.loss), prior)


def cai(answers: Answers) -> Ints:
    """The value that makes the model most confident in the true label."""
    return answers.in_truth.argmax(axis=1)


def wcai(answers: Answers, imputed: Floats) -> Ints:
    """As `cai`, weighted by an imputer's N × V probabilities."""
    with np.errstate(divide="ignore"):
        return (answers.in_truth + np.log(imputed)).argmax(axis=1)


def csmia(answers: Answers) -> Ints:
    """The most confident value that gives the true label; if none does, the least confident in its own."""
    right = answers.predicted == answers.labels[:, None]
    surest = np.where(right, answers.in_predicted, -np.inf).argmax(axis=1)
    return np.where(right.any(axis=1), surest, answers.in_predicted.argmin(axis=1))


def _likeliest(scores: Floats, prior: Floats) -> Ints:
    # Where every value scores zero the sources take whichever is listed first; the prior is not arbitrary.
    return np.where(scores.any(axis=1), scores.argmax(axis=1), prior.argmax())
