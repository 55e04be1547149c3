"""Run a study's calls in a process for each core, for a learner whose models each use one."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ...models.learner import Learner
from ...progress import SILENT, Progress
from ...workers import Workers
from .calls import Call, Executor, Label


class ProcessExecutor(Executor):
    def __init__(self, learner: Learner, workers: int) -> None:
        super().__init__(learner, workers)
        self._pool = Workers(learner, workers)

    def run(self, calls: Iterable[tuple[Label, Call]], progress: Progress) -> Iterator[tuple[Label, Any]]:
        jobs = (((label, call.units), call.function, (SILENT, *call.arguments)) for label, call in calls)
        for (label, units), result in self._pool.run(jobs):
            yield label, result
            progress.advance(units)

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return function(self.learner, SILENT, *arguments)

    def close(self) -> None:
        self._pool.close()
