"""A regressor's response is the size of its residual, negated, in standard deviations of unseen labels.

The signed residual finds fewer people: see docs/results/regression.md.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ..arrays import Bools, Floats, Ints, Strings
from ..errors import UserError
from .base import (
    CHANCE_Z,
    FLOOR,
    UNSAFE,
    Family,
    Health,
    Labels,
    Reading,
    Refuse,
    Supervised,
    Tensor,
    Utility,
)
from .imports import ImportedArrays

WIDTH = 0.6
"""The residual, in standard deviations, that scores as a probability of a half does."""
LEAST_R2, MOST_IGNORED = 0.01, 0.8
KINDS = ("predictions", "residuals")
_FEWEST_CHECKED = 20
_SOFTNESS = 0.25


@dataclass(frozen=True)
class Regression(Supervised):
    name = "regression"
    response_is = "a prediction, or a residual: the label less the prediction"
    response_title = "Minus the error (in the labels' standard deviations)"
    scales = ("prediction", "residual")
    canary_options = ("--label", "LABEL", "--task", "regression")
    utility = Utility("r2", "R²", -np.inf)
    predicts_by = "predict"

    centre: float = 0.0

    def fitted(self, labels: Labels) -> Self:
        if not np.ptp(labels):
            raise UserError(
                f"All {len(labels):,} validation samples have the same label, so no error can be set against "
                "their spread. Raise data.validation, or predict another column."
            )
        return replace(self, centre=float(labels.mean()), spread=float(labels.std()))

    def labels_of(self, written: Strings) -> Labels:
        """NaN for a label that is no number."""
        numbers = np.asarray(pd.to_numeric(np.asarray(written, object), errors="coerce"), float)
        return np.where(np.isfinite(numbers), numbers, np.nan)

    def strata(self, labels: Labels) -> Ints:
        return np.digitize(self.targets(labels), (-1, -0.5, 0, 0.5, 1, 2))

    def loss(self, responses: Floats) -> Floats:
        return responses**2 / 2

    def score(self, answers: Floats) -> Floats:
        return np.asarray(np.log(1 / (1 + (answers / self.spread / WIDTH) ** 2) + FLOOR))

    def response(self, residuals: Tensor) -> Tensor:
        """Of residuals in standard deviations, in an array or a tensor."""
        return -abs(residuals)

    def confidence(self, answers: Floats, ordinary: Bools) -> Floats:
        """How far a prediction has come from the references' side of the label. Large errors count less."""
        return np.asarray(
            np.where(answers[:-1].mean(0) > 0, -1, 1) * np.arcsinh(answers / self.spread / WIDTH)
        )

    def in_words(self, responses: Floats) -> tuple[str, str]:
        error = np.abs(responses).mean() * self.spread
        return "the models' error on its label", f"{error:,.0f}" if error >= 100 else f"{error:.3g}"

    def health(self, models: Sequence[tuple[Floats, Labels]], utility: tuple[float, Labels] | None) -> Health:
        r2, count, ignored = np.median([self._skill(*model) for model in models], axis=0)
        r2, count = (r2, count) if utility is None else (utility[0], len(utility[1]))
        if r2 >= max(LEAST_R2, CHANCE_Z**2 / count):
            return Health()
        scores = f"is {r2:z.2f} on unseen samples, where always giving the mean scores 0"
        if ignored < MOST_IGNORED:
            return Health(warnings=(f"The models' predictions follow the label, but their R² {scores}.",))
        failure = (
            f"The models learnt nothing that holds for new samples, {UNSAFE}: their R² {scores}. Check the "
            "label and the inputs, then the learning rate and the epochs."
        )
        return Health((failure,))

    def _skill(self, responses: Floats, labels: Labels) -> tuple[float, float, float]:
        """One model's R², the samples, and an upper bound on the share of the label that it ignores.

        If predictions rise by b with the label, the squared error rises by (1 − b)² with the label's square.
        That credits a model which overfits, and yet follows the label.
        """
        known = ~np.isnan(labels)
        truth, squares = self.targets(labels[known]).astype(float), responses[known].astype(float) ** 2
        r2, ignored = 1 - squares.mean() / (truth.var() or np.nan), np.inf
        if len(np.unique(truth)) > _FEWEST_CHECKED:
            fit = np.linalg.pinv(powers := np.vander(truth, 3))
            slopes = fit @ squares
            ignored = slopes[0] + CHANCE_Z * np.linalg.norm(fit[0] * (squares - powers @ slopes))
        return r2, len(truth), ignored

    def imported(self, given: ImportedArrays, kind: str | None) -> tuple[Self, ImportedArrays]:
        self.require_kind(kind, KINDS)
        if kind is None:
            raise UserError(
                "Say what a regressor's responses are: --responses predictions, or --responses residuals for "
                "the label less the prediction."
            )
        if not (arrays := given.responses):
            return self, given
        labels = self.labels_of(np.ravel(given.arrays.get("label", ())))
        known = labels.shape == arrays["honest"].shape[1:] and not np.isnan(labels).any()
        if kind == "predictions":
            if not known or any(each.shape[-1:] != labels.shape for each in arrays.values()):
                raise UserError(
                    "A residual needs the label: 'label' should give a number for each sample that every "
                    "array of predictions has. Add it, or import residuals."
                )
            arrays = {name: labels - each for name, each in arrays.items()}
        unseen = np.ravel(given.arrays.get("role", ())).astype(str) == "validation"
        if known and unseen.shape == labels.shape and len(set(labels[unseen])) > 1:
            labels = labels[unseen]
        if known and np.ptp(labels):
            task, unit = self.fitted(labels), "the labels'"
        else:
            finite = np.nan_to_num(arrays["honest"], posinf=0, neginf=0)
            task, unit = replace(self, spread=float(finite.std(dtype=float)) or 1.0), "their own"
        note = f"The responses were read as {kind}, and their errors divided by {unit} standard deviation."
        scaled = {name: task.response(each / task.spread) for name, each in arrays.items()}
        return task, replace(given, arrays=given.arrays | scaled, notes=(*given.notes, note))

    # A deployed model

    def reader(
        self, labels: dict[str, str], known: tuple[str, ...], given: tuple[str, ...]
    ) -> "NumberReplies":
        if given:
            raise UserError("These queries are for a model that predicts a number. Leave out --classes.")
        return NumberReplies({sample: float(label) for sample, label in labels.items()}, self.spread)

    def read(self, values: Floats, scale: str, labels: Strings | None, refuse: Refuse) -> Reading:
        if scale == "prediction":
            truth = np.full(len(values), np.nan) if labels is None else self.labels_of(labels)
            refuse(
                np.isnan(truth),
                "is a prediction, and its label is not known. Give a --plan that holds the labels, or a "
                "column 'residual' with the label less the prediction",
            )
            values = truth - values
        return Reading(self.response(values / self.spread), values)

    def informed(self, answers: Floats, labels: Labels) -> Floats:
        return super().informed((labels - answers) / self.spread, labels)

    # An estimator

    def estimator(self, family: Family) -> Callable[..., Any]:
        from sklearn import dummy, ensemble, linear_model, neural_network

        found: Callable[..., Any] = {
            "linear": linear_model.Ridge,
            "forest": ensemble.RandomForestRegressor,
            "boosted": ensemble.HistGradientBoostingRegressor,
            "network": neural_network.MLPRegressor,
            "constant": dummy.DummyRegressor,
        }[family]
        return found

    def unfit(self, estimator: object) -> str | None:
        if hasattr(estimator, "predict_proba"):
            return "gives probabilities, but the task is regression. Return a regressor, or remove data.task."
        return None if hasattr(estimator, self.predicts_by) else "has no `predict`. Add that method."

    def predictions(self, given: Floats, count: int, estimator: Any, classes: list[Any], name: str) -> Floats:
        if given.shape not in ((count,), (count, 1)):
            raise UserError(
                f"{name} answers {count:,} rows with shape {given.shape}. `predict` should give one number "
                "for each."
            )
        if not np.isfinite(given).all():
            raise UserError(f"{name} predicts NaN or infinity. Check that it can take missing values.")
        return given.ravel()

    def answers(self, predictions: Floats, labels: Labels) -> Floats:
        return np.asarray(labels - predictions)

    def measure(self, predictions: Floats, labels: Labels) -> tuple[Floats, Floats, Floats]:
        """Every R² is against the validation labels' variance, as a small forget set has none of its own."""
        responses = self.response(self.answers(predictions, labels) / self.spread)
        return responses, 1 - responses**2, self.loss(responses)

    # A network

    def targets(self, labels: Labels) -> Labels:
        return np.asarray((labels - self.centre) / self.spread, np.float32)

    def network_loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return self.loss(targets - outputs[..., 0])

    def network_responses(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return self.response(targets - outputs[:, 0])

    def network_utility(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return 1 - self.network_responses(outputs, targets) ** 2

    # A guide

    def loss_slopes(self, responses: Floats) -> tuple[Floats, Floats]:
        return -responses, np.ones_like(responses)

    def output_slopes(self, outputs: Floats, targets: Labels, network: Any) -> tuple[Floats, Floats]:
        return self.response(targets - outputs[:, 0]), self.leaf_slopes(outputs, targets[:, None])

    def leaf_votes(self, targets: Labels) -> tuple[Ints, Floats]:
        return np.zeros(len(targets), np.int64), targets

    def leaf_slopes(self, values: Floats, votes: Floats) -> Floats:
        """The residual's sign, softened where models like this one would err on either side."""
        return np.tanh((votes - values) / _SOFTNESS)


@dataclass(frozen=True)
class NumberReplies:
    """A reply is a number: bare, alone in a list or an object, or under the key `prediction`."""

    labels: dict[str, float] = field(repr=False)
    spread: float

    def checked(self, replies: list[Any], samples: list[str]) -> list[Any]:
        return [self._number(reply, sample) for reply, sample in zip(replies, samples, strict=True)]

    def responses(self, replies: list[Any], samples: list[str]) -> tuple[Floats, str]:
        residuals = np.array([self.labels[sample] for sample in samples]) - replies
        return residuals, "The replies were read as predictions, and each taken from its label."

    def check_meaning(self, replies: list[Any], samples: list[str]) -> None:
        if len(samples) < _FEWEST_CHECKED:
            return
        labels = np.array([self.labels[sample] for sample in samples])
        (low, high), (least, most) = np.quantile(labels, (0.1, 0.9)), (min(replies), max(replies))
        if most < low or least > high or np.median(np.abs(labels - replies)) > 10 * self.spread:
            raise UserError(
                f"The replies seem to be in another unit than the label. On {len(labels):,} ordinary rows "
                f"they run from {least:.4g} to {most:.4g}, and most labels from {low:.4g} to {high:.4g}. If "
                "the model predicts a logarithm or a scaled label, convert its replies in a --function."
            )

    def _number(self, reply: Any, sample: str) -> float:
        value: Any = reply.get("prediction", list(reply.values())) if isinstance(reply, dict) else reply
        while isinstance(value, list) and len(value) == 1:
            value = value[0]
        if type(value) not in (int, float) or not abs(value) < 1e300:
            raise UserError(
                f"The reply about sample {sample!r} is {repr(reply)[:200]}. Give one finite number for each "
                "row, or convert the replies in a --function."
            )
        return float(value)
