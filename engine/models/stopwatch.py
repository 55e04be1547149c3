"""Timing the honest owner's work, which is interleaved with answering and with other owners' work."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Stopwatch:
    def __init__(self, now: Callable[[], float] = time.perf_counter) -> None:
        """It runs from here on. On a GPU, `now` must first wait for the work that is queued."""
        self._now, self._start = now, now()

    def seconds(self) -> float:
        return self._now() - self._start

    @contextmanager
    def paused(self) -> Iterator[None]:
        before = self.seconds()
        yield
        self._start = self._now() - before
