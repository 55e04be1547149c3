"""Where a study's tasks run. This executor runs them in turn, in this process."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from ...models.learner import Learner
from ...progress import SILENT, Progress

Label = TypeVar("Label")


@dataclass(frozen=True)
class Task:
    """`function(learner, progress, *arguments)`. It touches no disk, so it can run anywhere, and twice."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...] = ()
    units: float = 0
    """How far it advances the progress."""


class Executor:
    def __init__(self, learner: Learner, workers: int = 1) -> None:
        self.learner, self.workers = learner, workers

    def run(self, tasks: Iterable[tuple[Label, Task]], progress: Progress) -> Iterator[tuple[Label, Any]]:
        """Each task's result as it finishes. Tasks are drawn only as needed: they carry weights."""
        for label, task in tasks:
            yield label, task.function(self.learner, progress, *task.arguments)

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        [(_, result)] = self.run([(None, Task(function, arguments))], SILENT)
        return result
