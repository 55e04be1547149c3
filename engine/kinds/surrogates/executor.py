"""Where a study's tasks run. This executor runs them in turn, in this process."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from ...data.preparation import StudyData
from ...progress import SILENT, Progress
from ...study.surrogates import SurrogateStudy

Label = TypeVar("Label")


@dataclass(frozen=True)
class Context:
    """What every task of a study needs; it is sent to each machine once."""

    study: SurrogateStudy
    data: StudyData
    device: str


@dataclass(frozen=True)
class Task:
    """`function(context, progress, *arguments)`. It touches no disk, so it can run anywhere, and twice."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...] = ()
    units: float = 0
    """How far it advances the progress."""


class Executor:
    def __init__(self, context: Context) -> None:
        self.context = context

    @property
    def workers(self) -> int:
        return 1

    def run(self, tasks: Iterable[tuple[Label, Task]], progress: Progress) -> Iterator[tuple[Label, Any]]:
        """Each task's result as it finishes. Tasks are drawn only as needed: they carry weights."""
        for label, task in tasks:
            yield label, task.function(self.context, progress, *task.arguments)

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        [(_, result)] = self.run([(None, Task(function, arguments))], SILENT)
        return result
