"""A study's calls, each of which asks the learner, and the executor that runs them in this process."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from ...arrays import Ints
from ...models.learner import Group, Learner, Request, Strength, Weights
from ...progress import SILENT, Progress
from ...study.paths import short_name
from ...workfolder.checkpoints import Checkpoint, Facts
from .checkpoint_format import pack_outcomes, pack_trained

Label = TypeVar("Label")


@dataclass(frozen=True)
class Call:
    """`function(learner, progress, *arguments)`. It touches no disk, so it can run anywhere, and twice."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...] = ()
    units: float = 0
    """How far it advances the progress."""


class Executor:
    def __init__(self, learner: Learner, workers: int = 1) -> None:
        self.learner, self.workers = learner, workers

    def run(self, calls: Iterable[tuple[Label, Call]], progress: Progress) -> Iterator[tuple[Label, Any]]:
        """Each call's result as it finishes. Tasks are drawn only as needed: they carry weights."""
        for label, call in calls:
            yield label, call.function(self.learner, progress, *call.arguments)

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        [(_, result)] = self.run([(None, Call(function, arguments))], SILENT)
        return result


Question = Request | Ints
"""Something to unlearn, or else just the probes to put to the trained models."""


def check(learner: Learner, _progress: Progress) -> int:
    return learner.check()


def train(
    learner: Learner, progress: Progress, models: range, references: bool, questions: Sequence[Question]
) -> list[Checkpoint]:
    """The trained models' checkpoint, then one for each question that they answer at once."""
    started, group = time.perf_counter(), learner.group(models, references)
    trained = learner.train(group, progress)
    # The secrets are not varied among reference models, so they have none to record.
    member = np.ones((len(models), 1), bool) if references else learner.data.membership.bits(models)
    arrays = pack_trained(trained.weights if learner.checkpointed else {}, member)
    facts = Facts(time.perf_counter() - started, learner.hardware(), trained.warnings)
    facts = replace(facts, precision=learner.study.train.precision)
    answers = respond(learner, progress, models, references, questions, trained.weights)
    return [Checkpoint(arrays, facts), *answers]


def respond(
    learner: Learner,
    progress: Progress,
    models: range,
    references: bool,
    questions: Sequence[Question],
    weights: Weights,
) -> list[Checkpoint]:
    checkpoints, group = [], learner.group(models, references)
    for question in questions:
        started = time.perf_counter()
        if isinstance(question, Request):
            request = replace(question, method=_located(learner, question.method))
            if request.skips:
                outcomes = {1.0: learner.unlearn_parts(group, weights, request, progress)}
            else:
                outcomes = learner.unlearn(group, weights, request, progress)
        else:
            outcomes = {0.0: learner.respond(group, weights, question)}
            progress.advance(len(models))
        facts = Facts(time.perf_counter() - started, learner.hardware(), task=learner.task)
        if 1.0 in outcomes:
            facts = replace(facts, method_seconds=outcomes[1.0].seconds or 0.0)
        checkpoints.append(Checkpoint(pack_outcomes(outcomes), facts))
    return checkpoints


def train_pilots(learner: Learner, _progress: Progress, pilots: Group) -> Weights:
    return learner.train(pilots, SILENT).weights


def calibrate(learner: Learner, _progress: Progress, method: str, pilots: Weights | None) -> Strength:
    return learner.calibrate(_located(learner, method), pilots)


def _located(learner: Learner, method: str) -> str:
    """A user's method may lie elsewhere on the machine that does the work."""
    return next(name for name in learner.study.unlearn.methods if short_name(name) == short_name(method))
