"""A single-threaded process for each core, each with its own copy of one object."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import islice
from typing import Any, TypeVar

import cloudpickle
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from .errors import UserError

Label = TypeVar("Label")
_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "BLIS")} | {
    "VECLIB_MAXIMUM_THREADS": "1",
    "LOKY_MAX_CPU_COUNT": "1",
}
_shared: Any
"""A worker's copy, which it is sent once."""


class Workers:
    """joblib's pool, used directly: `Parallel` would leave workers behind, with the data and stale code."""

    def __init__(self, shared: object, count: int) -> None:
        self._count = count
        self._pool = ProcessPoolExecutor(
            count, initializer=_begin, initargs=(cloudpickle.dumps(shared), os.getpid()), env=_ONE_THREAD
        )

    def run(
        self, jobs: Iterable[tuple[Label, Callable[..., Any], tuple[Any, ...]]]
    ) -> Iterator[tuple[Label, Any]]:
        """Each job's `function(shared, *arguments)`, as it finishes. Jobs are drawn only as needed."""
        waiting = iter(jobs)
        running: dict[Future[Any], Label] = {}
        try:
            while True:
                for label, function, arguments in islice(waiting, 2 * self._count - len(running)):
                    running[self._pool.submit(_perform, function, arguments)] = label
                if not running:
                    return
                for finished in wait(running, return_when=FIRST_COMPLETED).done:
                    yield running.pop(finished), finished.result()
        except BrokenProcessPool as error:
            raise UserError(
                "A worker process died, perhaps for lack of memory. Run the command again with fewer, by "
                "setting the environment variable LOKY_MAX_CPU_COUNT. A study resumes where it was."
            ) from error

    def close(self) -> None:
        self._pool.shutdown(kill_workers=True)


def _begin(shared: bytes, parent: int) -> None:
    global _shared
    # Ctrl-C is for the parent, which then closes the pool. If it is killed it can't, so each worker watches.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    # The user's code may print, and standard output is for the command's result.
    os.dup2(2, 1)
    _shared = cloudpickle.loads(shared)


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def _perform(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    return function(_shared, *arguments)
