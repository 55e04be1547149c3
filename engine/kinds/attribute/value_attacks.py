"""Five earlier attacks. Each tries every value of the sensitive column and guesses one.

They follow the code of Jayaraman and Evans (Yeom, CAI, WCAI, CSMIA) and of Mehnaz et al. (Fredrikson, CSMIA).
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax

from ...arrays import Floats, Ints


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
