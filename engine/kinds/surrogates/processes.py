"""Run a study's calls in a process for each core, for a learner whose models each use one."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import islice
from typing import Any

from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from ...errors import UserError
from ...models.learner import Learner
from ...progress import SILENT, Progress
from .calls import Call, Executor, Label

_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "BLIS")} | {
    "VECLIB_MAXIMUM_THREADS": "1",
    "LOKY_MAX_CPU_COUNT": "1",
}
_learner: Learner
"""A worker's copy, which it is sent once."""


class ProcessExecutor(Executor):
    """joblib's pool, used directly: `Parallel` would leave workers behind, with the data and stale code."""

    def __init__(self, learner: Learner, workers: int) -> None:
        super().__init__(learner, workers)
        self._pool = ProcessPoolExecutor(
            workers, initializer=_receive, initargs=(pickle.dumps(learner),), env=_ONE_THREAD
        )

    def run(self, calls: Iterable[tuple[Label, Call]], progress: Progress) -> Iterator[tuple[Label, Any]]:
        waiting = iter(calls)
        running: dict[Future[Any], tuple[Label, float]] = {}
        try:
            while True:
                for label, call in islice(waiting, 2 * self.workers - len(running)):
                    running[self._pool.submit(_perform, call)] = label, call.units
                if not running:
                    return
                for finished in wait(running, return_when=FIRST_COMPLETED).done:
                    label, units = running.pop(finished)
                    yield label, finished.result()
                    progress.advance(units)
        except BrokenProcessPool as error:
            raise UserError(
                "A worker process died, perhaps for lack of memory. To use fewer, set the environment "
                "variable LOKY_MAX_CPU_COUNT. Finished work is kept, and the same command resumes from it."
            ) from error

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return function(self.learner, SILENT, *arguments)

    def close(self) -> None:
        self._pool.shutdown(kill_workers=True)


def _receive(learner: bytes) -> None:
    global _learner
    _learner = pickle.loads(learner)


def _perform(call: Call) -> Any:
    return call.function(_learner, SILENT, *call.arguments)
