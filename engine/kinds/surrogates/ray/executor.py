"""Run a study's tasks on Ray. Data, code and weights travel as objects, so no disk is shared."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from importlib.metadata import version
from itertools import islice
from typing import Any

import ray

from ....errors import UserError
from ....models.learner import Learner
from ....progress import Progress
from ..executor import Executor, Label, Task
from . import worker as ray_worker

RETRIES = 3


class RayExecutor(Executor):
    """One task to a GPU or, where there are none, to a CPU. Ray must be running."""

    def __init__(self, learner: Learner) -> None:
        resources = ray.cluster_resources()
        gpus = 0 if learner.device == "cpu" else int(resources.get("GPU", 0))
        workers = gpus or int(resources.get("CPU", 0))
        if not workers or (learner.device == "cuda" and not gpus):
            lack = "GPU" if learner.device == "cuda" else "CPU"
            raise UserError(f"Ray has no {lack} to work on. Add a worker that has one, or change --device.")
        super().__init__(replace(learner, device="cuda" if gpus else "cpu"), workers)
        self._shared = ray.put(ray_worker.pack(self.learner))
        # Ray would start a new process for each task on a GPU, and compile its kernels again.
        remote = ray.remote(num_cpus=1, num_gpus=min(gpus, 1), max_retries=RETRIES, max_calls=0)
        self._remote = remote(_entry(version("unlearn-audit"), ray_worker.__name__))

    def run(self, tasks: Iterable[tuple[Label, Task]], progress: Progress) -> Iterator[tuple[Label, Any]]:
        waiting = iter(tasks)
        running: dict[Any, tuple[Label, float]] = {}
        while True:
            for label, task in islice(waiting, self.workers + 1 - len(running)):
                # In a list, a reference is not fetched again by a worker that already has the learner.
                running[self._remote.remote([self._shared], pickle.dumps(task))] = label, task.units
            if not running:
                return
            [finished], _ = ray.wait(list(running))
            label, units = running.pop(finished)
            result, notes = _fetch(finished)
            for note in notes:
                progress.note(note)
            yield label, result
            progress.advance(units)


def _fetch(reference: Any) -> tuple[Any, list[str]]:
    try:
        problem, result, notes = ray.get(reference)
    except ray.exceptions.RayTaskError:
        raise
    except ray.exceptions.RayError as error:
        raise UserError(
            f"Ray lost a group of models and could not redo it ({type(error).__name__}). If its workers run "
            "out of memory, lower --group-size. Finished work is kept, and the same command resumes from it."
        ) from error
    if problem:
        raise UserError(problem)
    return result, notes


def _entry(release: str, module: str) -> Callable[[list[Any], bytes], Any]:
    """A nested function is sent as code, so it can run before the worker has found the engine."""

    def perform(shared: list[Any], task: bytes) -> Any:
        import sys
        from importlib import import_module

        try:
            found = import_module("unlearn_audit").__version__
        except ImportError:
            found = None
        if found != release:
            has = f"unlearn-audit {found}" if found else "no unlearn-audit"
            return f"A Ray worker has {has}. Install version {release} on every machine.", None, []
        root = str(import_module("unlearn_audit._source").ROOT)
        if sys.path[0] != root:
            sys.path.insert(0, root)
        return import_module(module).perform(shared[0], task)

    return perform
