"""A classifier's replies, as the probability of each query's true class."""

import math
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from ...arrays import Floats, Ints
from ...errors import UserError, abridge
from ...seeds import generator

_PROBABILITY_KEYS = ("probabilities", "probability", "scores")
_LABEL_KEYS = ("prediction", "label", "class")
_ROUNDING = 0.0051
"""How far a probability with two decimals may be off."""
_SHUFFLES, _MOST_CHECKED = 1_999, 500
_PLAINLY = 0.001
"""How often a model that knows nothing may have its classes refused."""


@dataclass(frozen=True)
class ClassReplies:
    """A reply is a list with a probability for each class, an object that gives them by name, or a label.

    With two classes, it may also be the probability of the second.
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
        if lacking := sorted({name for name in labels.values() if reader._place(name) is None}):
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
        true = np.array([self._place(self.labels[sample]) for sample in samples])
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
        true = np.array([self._place(self.labels[sample]) for sample in samples])
        if moved := _misplaced(outputs, true):
            where = abridge([f"{self.classes[own]!r} output {at + 1}" for own, at in moved.items()], 12)
            raise UserError(
                f"The classes seem to be in the wrong order. The replies were read as {self._names}, but on "
                f"{len(true):,} rows with known labels the best fit gives {where}. List the classes in "
                "--classes in the order of the model's outputs. If the order is right and the model is that "
                "wrong, have a --function return a DataFrame with the classes as its columns."
            )

    def _plain(self, reply: Any, sample: str) -> Any:
        """A list or, if the reply named the classes, an object, in the classes' order; or one value."""
        if isinstance(reply, dict):
            places = [self._place(name) for name in reply]
            if None not in places and sorted(map(str, places)) == sorted(map(str, range(len(self.classes)))):
                by_place = dict(zip(places, reply.values(), strict=True))
                return {name: by_place[place] for place, name in enumerate(self.classes)}
            named = [key for key in (*_PROBABILITY_KEYS, *_LABEL_KEYS) if key in reply]
            if not named and (len(reply) != 1 or None not in places):
                problem = f"names {abridge(map(repr, reply), 12)}, but the classes are {self._names}"
                raise self._refusal(sample, reply, problem)
            if named and isinstance(reply.get("classes"), list) and isinstance(reply[named[0]], list):
                return self._plain(
                    dict(zip(map(str, reply["classes"]), reply[named[0]], strict=False)), sample
                )
            return self._plain(reply[named[0] if named else next(iter(reply))], sample)
        return reply[0] if isinstance(reply, list) and len(reply) == 1 else reply

    def _probabilities(self, reply: Any, sample: str) -> list[float]:
        reply = list(reply.values()) if isinstance(reply, dict) else reply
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
