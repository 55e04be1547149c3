"""A classifier's replies, as the probability of each query's true class."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from ...arrays import Floats, Ints
from ...errors import UserError, abridge
from ...seeds import generator

_PROBABILITY_KEYS = ("probabilities", "probability", "scores")
_LABEL_KEYS = ("prediction", "label", "class")
_LABEL_KEY = re.compile(r"(predicted_?)?(label|class(es|_?ids?)?)|prediction|result", re.IGNORECASE)
_TOP = ""
"""The key of a checked reply that had a label and one probability. No class has this name."""
_ROUNDING = 0.0051
"""How far a probability with two decimals may be off."""
_SHUFFLES, _MOST_CHECKED = 1_999, 500
_PLAINLY = 0.001
"""How often a model that knows nothing may have its classes refused."""


@dataclass(frozen=True)
class ClassReplies:
    """A reply is a list with a probability for each class, an object that gives them by name, or a label.

    With two classes, it may also be the probability of the second, or a label with a probability.
    """

    labels: dict[str, str] = field(repr=False)
    classes: tuple[str, ...]
    """In the order of the model's outputs."""

    @classmethod
    def of(cls, labels: dict[str, str], known: tuple[str, ...], given: tuple[str, ...]) -> Self:
        """The user's classes; else those `known`, or those of the queries, sorted as scikit-learn does."""
        found = set(known or labels.values())
        numbers = all(isinstance(class_key(name), float) for name in found)
        reader = cls(labels, given or tuple(sorted(found, key=float if numbers else str)))
        if len(set(map(class_key, given))) < len(given):
            raise UserError(f"--classes names a class twice: {abridge(given, 12)}. Give each once.")
        # A model loses a class when all its people are erased. A name that the data lacks is a slip.
        fewer = len(given) > 1 and set(map(class_key, given)) < set(map(class_key, found))
        if not fewer and (lacking := reader._lost(labels)):
            raise UserError(
                f"--classes lacks {abridge(map(repr, lacking))}, which the queries have as labels. List "
                "every class as the data spells it, in the order of the model's outputs."
            )
        return reader

    def checked(self, replies: list[Any], samples: list[str]) -> list[Any]:
        plain = [self._plain(reply, sample) for reply, sample in zip(replies, samples, strict=True)]
        self.responses(plain, samples)
        return plain

    def responses(self, replies: list[Any], samples: list[str]) -> tuple[Floats, str]:
        values, note = self._read(replies, samples)
        lost = self._lost(samples)
        if all(isinstance(reply, dict) and _TOP not in reply for reply in replies):
            lost += [name for name in self.classes if not any(name in reply for reply in replies)]
        if lost:
            note += f" The model has no output for {abridge(map(repr, lost))}, whose probability counts as 0."
        return np.where(self._true(samples) < 0, 0, values), note

    def _true(self, samples: list[str]) -> Ints:
        """−1 for a class that the model lacks."""
        places = (self._place(self.labels[sample]) for sample in samples)
        return np.array([-1 if place is None else place for place in places], np.int64)

    def _lost(self, samples: Iterable[str]) -> list[str]:
        return sorted(name for name in {self.labels[each] for each in samples} if self._place(name) is None)

    def _read(self, replies: list[Any], samples: list[str]) -> tuple[Floats, str]:
        true = self._true(samples)
        if all(isinstance(reply, dict) and _TOP in reply for reply in replies):
            labels, given = np.array([reply[_TOP] for reply in replies]).T
            return _of_top_labels(labels, given, true)
        if any(isinstance(reply, list | dict) for reply in replies):
            rows = [self._probabilities(*each) for each in zip(replies, samples, strict=True)]
            note = f"The replies were read as probabilities of {abridge(self.classes, 12)}, in that order."
            return np.array(rows)[np.arange(len(rows)), true], note
        places = [self._place(reply) for reply in replies]
        if None not in places:
            note = (
                "The replies are labels, written as probabilities of 0 and 1. Probabilities would tell more."
            )
            return (np.array(places) == true).astype(float), note
        if len(self.classes) != 2 or any(isinstance(reply, str) for reply in replies):
            wrong = places.index(None)
            raise self._refusal(samples[wrong], replies[wrong], f"is none of the classes {self._names}")
        second = np.array([self._in_range(*each) for each in zip(replies, samples, strict=True)])
        note = f"The replies were read as the probability of {self.classes[1]}, the second of the classes."
        return np.where(true == 1, second, 1 - second), note

    def check_meaning(self, replies: list[Any], samples: list[str]) -> None:
        """Replies that name their classes, as labels do, have no order to get wrong."""
        replies, samples = replies[:_MOST_CHECKED], samples[:_MOST_CHECKED]
        if all(isinstance(reply, list) for reply in replies):
            outputs = np.array(replies, float)
        elif all(isinstance(reply, int | float) for reply in replies) and None in map(self._place, replies):
            outputs = np.column_stack([1 - np.array(replies), replies])
        else:
            return
        true = self._true(samples)
        if moved := _misplaced(outputs[true >= 0], true[true >= 0]):
            where = abridge([f"{self.classes[own]!r} output {at + 1}" for own, at in moved.items()], 12)
            raise UserError(
                f"The classes seem to be in the wrong order. The replies were read as {self._names}, but on "
                f"{len(true):,} rows with known labels the best fit gives {where}. List the classes in "
                "--classes in the order of the model's outputs. If the order is right and the model is that "
                "wrong, have a --function return a DataFrame with the classes as its columns."
            )

    def _plain(self, reply: Any, sample: str) -> Any:
        """A list or, if the reply named the classes, an object, in the classes' order; or one value."""
        if not isinstance(reply, dict):
            return _alone(reply)
        places = [self._place(name) for name in reply]
        if reply and None not in places and len(set(places)) == len(places):
            by_place = dict(zip(places, reply.values(), strict=True))
            return {name: _alone(by_place[at]) for at, name in enumerate(self.classes) if at in by_place}
        key = next((key for key in (*_PROBABILITY_KEYS, *_LABEL_KEYS) if key in reply), None)
        if key is None and (len(reply) != 1 or None not in places):
            problem = f"names {abridge(map(repr, reply), 12)}, but the classes are {self._names}"
            raise self._refusal(sample, reply, problem)
        value = _alone(reply[next(iter(reply)) if key is None else key])
        if isinstance(value, list):
            # TensorFlow's `classes` may be the predicted one alone, or the outputs' numbers.
            for names in (reply.get("all_classes"), reply.get("classes"), reply.get("labels")):
                if isinstance(names, list) and len(names) == len(value):
                    numbered = list(map(str, names)) == list(map(str, range(len(names))))
                    if not numbered or None not in map(self._place, names):
                        return self._plain(dict(zip(map(str, names), value, strict=True)), sample)
        elif key in _PROBABILITY_KEYS and not isinstance(value, dict) and (labels := self._labels_in(reply)):
            if len(self.classes) != 2 or len(labels) > 1 or None in labels:
                problem = f"has a label and one probability, which do not give those of {self._names}"
                raise self._refusal(sample, reply, problem)
            return {_TOP: [labels.pop(), self._in_range(value, sample)]}
        return self._plain(value, sample)

    def _labels_in(self, reply: dict[str, Any]) -> set[int | None]:
        """The places of the classes that it names; None for a label that is no class."""
        values = {key: _alone(value) for key, value in reply.items()}
        return {
            self._place(value)
            for key, value in values.items()
            if _LABEL_KEY.fullmatch(key) or (isinstance(value, str) and value in self.classes)
        }

    def _probabilities(self, reply: Any, sample: str) -> list[float]:
        reply = [reply.get(name, 0) for name in self.classes] if isinstance(reply, dict) else reply
        if not isinstance(reply, list) or len(reply) != len(self.classes):
            count = len(reply) if isinstance(reply, list) else 1
            problem = f"has {count} value(s) for the {len(self.classes)} classes {self._names}"
            raise self._refusal(sample, reply, problem)
        row = [self._in_range(value, sample) for value in reply]
        if abs(sum(row) - 1) > min(0.1, _ROUNDING * len(row)):
            raise self._refusal(sample, reply, f"sums to {sum(row):.4g}, and class probabilities sum to 1")
        return row

    def _in_range(self, value: Any, sample: str) -> float:
        if not isinstance(value, int | float) or not -1e-6 <= value <= 1 + 1e-6:
            raise UserError(
                f"The reply for sample {sample!r} holds {value!r}, which is out of range: a probability is a "
                "number from 0 to 1. If the model gives logits or percents, convert them in a --function."
            )
        return min(max(float(value), 0.0), 1.0)

    def _place(self, name: Any) -> int | None:
        if name in self.classes:
            return self.classes.index(name)
        return next((place for place, known in enumerate(self.classes) if same_class(known, name)), None)

    @property
    def _names(self) -> str:
        return f"({abridge(map(repr, self.classes), 12)})"

    def _refusal(self, sample: str, reply: Any, problem: str) -> UserError:
        return UserError(
            f"The reply for sample {sample!r} {problem}. List the model's classes in --classes, in the order "
            f"of its outputs, or convert its replies in a --function. The reply is: {reply!r}"
        )


def _alone(value: Any) -> Any:
    return value[0] if isinstance(value, list) and len(value) == 1 else value


def _of_top_labels(labels: Floats, given: Floats, true: Ints) -> tuple[Floats, str]:
    """The number may be the probability of the label, or always that of one class.

    If the label is the likelier of two classes, its probability is max(p, 1 − p) under either meaning.
    """
    if any((given[labels == label] > 0.5).any() and (given[labels == label] < 0.5).any() for label in (0, 1)):
        raise UserError(
            "Each reply has a label and one probability, which for the same label lies on both sides of 0.5. "
            "It could be the probability of that label, or of one class. Have the model, or a --function, "
            "give a probability for each class."
        )
    top = np.maximum(given, 1 - given)
    return np.where(labels == true, top, 1 - top), "The replies were read as a label with its probability."


def _misplaced(outputs: Floats, true: Ints) -> dict[int, int]:
    """The output that each misplaced class really has, if another order fits plainly better.

    The best order's gain is ranked among its gains with the labels shuffled. Each output is centred, so a
    model that merely favours one class gains nothing.
    """
    from scipy.optimize import linear_sum_assignment  # Slow to load, and every command loads the tasks.

    present, labels = np.unique(true, return_inverse=True)
    if len(present) < 2:
        return {}
    members, centred = np.eye(len(present))[labels].T, outputs - outputs.mean(0)

    def best(order: Ints) -> tuple[float, Ints]:
        fit = members @ centred[order]
        rows, columns = linear_sum_assignment(fit, maximize=True)
        return float(fit[rows, columns].sum() - fit[rows, present].sum()), columns

    gain, columns = best(np.arange(len(true)))
    random, matched = generator(0, "classes"), 1
    for _ in range(_SHUFFLES):
        matched += best(random.permutation(len(true)))[0] >= gain - 1e-9
        if matched > _PLAINLY * (_SHUFFLES + 1):
            return {}
    return {int(own): int(at) for own, at in zip(present, columns, strict=True) if own != at}


def same_class(name: object, other: object) -> bool:
    """1, 1.0 and "1" name one class, and so do true and "True"."""
    return class_key(name) == class_key(other)


def class_key(name: object) -> float | str:
    text = str(name).strip()
    try:
        return float(text) if math.isfinite(float(text)) else text
    except ValueError:
        return text.lower() if text.lower() in ("true", "false") else text
