"""A classifier's response is its margin: the log-odds of a sample's true class."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import expit, logit, logsumexp, softmax

from ...arrays import Bools, Floats, Ints, Strings
from ...errors import UserError, abridge
from ..base import FLOOR, Family, Health, Labels, Reading, Refuse, ReplyReader, Supervised, Tensor
from ..imports import ImportedArrays
from .health import check_skill
from .imports import KINDS, as_margins
from .replies import ClassReplies

COARSEST = math.log(99)
"""The margin of a probability of 0.99."""
MOST_DECIMALS = 7
"""A float32 probability near 1 has no more."""
_ROUNDING = 0.02
"""How far a row of probabilities may be from summing to 1."""


@dataclass(frozen=True)
class Classification(Supervised):
    name = "classification"
    response_is = "the true class's margin or probability"
    response_title = "Margin (log-odds of its label)"
    scales = ("margin", "probability")
    canary_options = ("--label", "LABEL")
    has_classes = True
    predicts_by = "predict_proba"

    def loss(self, responses: Floats) -> Floats:
        """The cross-entropy."""
        return np.logaddexp(np.float32(0), -responses)

    def score(self, answers: Floats) -> Floats:
        """Training raises just this. Unlike a margin it is bounded."""
        return np.asarray(np.log(answers + FLOOR))

    def confidence(self, answers: Floats, ordinary: Bools) -> Floats:
        """Bounded log-odds. Each model's are first stretched to one size, which undoes a temperature."""
        margins = logit(answers.clip(1e-12, 1 - 1e-12))
        # The smaller half, because the surest answers are often rounded to certainty.
        sizes = np.sort(np.abs(margins[:, ordinary]))[:, : ordinary.sum() // 2].mean(1, keepdims=True) + 1e-9
        stretched = expit(margins * np.median(sizes) / sizes)
        return np.asarray(np.log((stretched + FLOOR / 2) / (1 - stretched + FLOOR / 2)))

    def in_words(self, responses: Floats) -> tuple[str, str]:
        return "the models' confidence in its label", f"{expit(responses).mean():.1%}"

    def at_resolution(self, responses: Floats) -> Self:
        """The limit is lowered to the largest margins that these models give short of certainty.

        A forest of 100 trees steps from 0.99 to 1. Left at the limit, that step would outweigh all others.
        """
        if self.limit is None:
            return self
        sizes = np.abs(responses)
        uncertain = sizes[sizes < np.float32(self.limit)]
        return replace(
            self, limit=max(COARSEST, float(np.quantile(uncertain, 0.99)) if len(uncertain) else 0)
        )

    def health(self, models: Sequence[tuple[Floats, Labels]], utility: tuple[float, Labels] | None) -> Health:
        return check_skill(models, utility)

    def imported(self, given: ImportedArrays, kind: str | None) -> tuple[Self, ImportedArrays]:
        self.require_kind(kind, KINDS)
        return self, as_margins(given, kind)

    # A deployed model

    def reader(self, labels: dict[str, str], known: tuple[str, ...], given: tuple[str, ...]) -> ReplyReader:
        return ClassReplies.of(labels, known, given)

    def read(self, values: Floats, scale: str, labels: Strings | None, refuse: Refuse) -> Reading:
        if scale == "margin":
            return Reading(values, expit(values).round(12))
        refuse(
            (values < 0) | (values > 1),
            "is no probability: those lie from 0 to 1. Correct it, divide percents by 100, or give margins "
            "with --scale margin",
        )
        exact = (at for at in range(MOST_DECIMALS) if np.abs(values.round(at) - values).max() < 1e-12)
        decimals = next(exact, MOST_DECIMALS)
        return Reading(rounded(values, decimals).astype(np.float64), values.round(decimals), decimals)

    def evident_scale(self, values: Floats, typical: Floats | None, file: str) -> str:
        """Probabilities if most values could be, and no typical model has as many margins from 0 to 1."""

        def share(answers: Floats) -> Floats:
            return np.asarray(((answers >= 0) & (answers <= 1)).mean(-1))

        if np.isin(values, (0, 1)).all():
            raise UserError(
                f"Every response in {file} is 0 or 1. Are these the classes that the model predicts, or "
                "the probabilities that it gives the true class? Reading one as the other could clear a "
                "model that remembers. For probabilities, give --scale probability. For predicted classes, "
                "give `canary verdict` --scale label; for `verify`, write 1 where the class is right and 0 "
                "where it is wrong, and give --scale probability."
            )
        if share(values) > max(0.5, 0 if typical is None else share(typical).max()):
            return "probability"
        if share(values) == 1:
            raise UserError(
                f"Every response in {file} lies from 0 to 1, as margins on these queries can too. Say "
                "which they are, with --scale margin or --scale probability."
            )
        return "margin"

    def informed(self, answers: Floats, labels: Labels) -> Floats:
        # The nearest constant reply gives each label its mean, less what would make the sum exceed 1.
        _, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
        means = np.bincount(codes, answers) / counts
        constant = means - max(means.sum() - 1, 0) / counts / (1 / counts).sum()
        return np.asarray(answers - constant[codes])

    # An estimator

    def estimator(self, family: Family) -> Callable[..., Any]:
        from sklearn import dummy, ensemble, linear_model, neural_network

        found: Callable[..., Any] = {
            "linear": linear_model.LogisticRegression,
            "forest": ensemble.RandomForestClassifier,
            "boosted": ensemble.HistGradientBoostingClassifier,
            "network": neural_network.MLPClassifier,
            "constant": dummy.DummyClassifier,
        }[family]
        return found

    def unfit(self, estimator: object) -> str | None:
        if hasattr(estimator, self.predicts_by):
            return None
        return (
            "has no `predict_proba`. The audit needs class probabilities. Add that method, or wrap it in "
            'scikit-learn\'s CalibratedClassifierCV. If it predicts a number, set data.task = "regression".'
        )

    def for_estimators(self) -> Self:
        return replace(self, limit=float(logit(1 - 1e-7)))

    def predictions(self, given: Floats, count: int, estimator: Any, classes: list[Any], name: str) -> Floats:
        """A column for each class of the data, with 0 for one that the estimator never saw."""
        if not hasattr(estimator, "classes_"):
            raise UserError(
                f"{name} has no `classes_`. Set it in `fit`, to the labels in the order of the columns of "
                "`predict_proba`, such as np.unique(y)."
            )
        own, known = np.ravel(estimator.classes_).tolist(), {label: at for at, label in enumerate(classes)}
        if len(set(own)) < len(own) or not known.keys() >= set(own):
            raise UserError(
                f"{name} has the `classes_` {abridge(map(repr, own))}, but was given the labels "
                f"{abridge(map(repr, known))}. List each label once, as it is in y."
            )
        if given.shape != (count, len(own)):
            raise UserError(
                f"{name} answers {count:,} rows with shape {given.shape}. `predict_proba` should give "
                f"({count}, {len(own)}): a column for each of its `classes_`."
            )
        if not (given.min() >= 0 and np.abs(given.sum(axis=1) - 1).max() <= _ROUNDING):
            raise UserError(
                f"{name} answers with numbers that are no probabilities. Each row of `predict_proba` should "
                "sum to 1, with nothing negative or NaN; put logits through a softmax."
            )
        full = np.zeros((count, len(known)))
        full[:, [known[label] for label in own]] = given
        return full

    def answers(self, predictions: Floats, labels: Labels) -> Floats:
        return predictions[np.arange(len(labels)), labels]

    def measure(self, predictions: Floats, labels: Labels) -> tuple[Floats, Bools, Floats]:
        margins = self.clip(margins_of(predictions, labels))
        return margins, predictions.argmax(1) == labels, self.loss(margins.clip(-COARSEST))

    # A network

    def targets(self, labels: Labels) -> Labels:
        return labels.astype(np.int64, copy=False)

    def network_loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """The softmax follows the logits' layout."""
        if outputs.stride(2) == 1:
            return -outputs.log_softmax(2).gather(2, targets[..., None])[..., 0]
        return -outputs.mT.log_softmax(1).gather(1, targets[:, None])[:, 0]

    def network_responses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """logit_y − logsumexp(the other logits)."""
        own = targets[:, None]
        return outputs.gather(1, own)[:, 0] - outputs.scatter(1, own, -math.inf).logsumexp(1)

    def network_utility(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return outputs.max(1).indices == targets

    # A guide

    def loss_slopes(self, responses: Floats) -> tuple[Floats, Floats]:
        """1 − π and π(1 − π), for the true class's probability π."""
        return expit(-responses), expit(-responses) * expit(responses)

    def output_slopes(self, outputs: Floats, targets: Labels, network: Any) -> tuple[Floats, Floats]:
        own, logits = targets[:, None] == network.classes_, for_each_class(outputs)
        others = np.where(own, -np.inf, logits)
        margins = logits.sum(axis=1, where=own) - logsumexp(others, axis=1)
        return margins, (own - softmax(others, axis=1))[:, -outputs.shape[1] :]

    def leaf_votes(self, targets: Labels) -> tuple[Ints, Floats]:
        return targets, np.ones(len(targets), np.float32)

    def leaf_slopes(self, values: Floats, votes: Floats) -> Floats:
        probabilities = values.clip(0.02, 0.98)
        return np.asarray(1 / (probabilities * (1 - probabilities)))


def margins_of(probabilities: Floats, labels: Ints) -> Floats:
    """The true class's log-odds, infinite where it is certain. The others are summed: 1 − p would round."""
    own = labels[:, None] == np.arange(probabilities.shape[1])
    with np.errstate(divide="ignore"):
        return np.log(probabilities[own]) - np.log(probabilities.sum(axis=1, where=~own))


def rounded(probabilities: Floats, decimals: int) -> Floats:
    """The margins of rounded probabilities. 0 and 1 stand for the middle of what rounds to them."""
    edge = 10.0**-decimals / 4
    return np.asarray(logit(probabilities.round(decimals).clip(edge, 1 - edge)), np.float32)


def for_each_class(logits: Floats) -> Floats:
    """In scikit-learn two classes share one output, the second's logit against 0."""
    return np.pad(logits, ((0, 0), (int(logits.shape[1] == 1), 0)))
