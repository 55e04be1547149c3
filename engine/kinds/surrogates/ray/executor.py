"""Run a study's tasks on Ray. Data, code and weights travel as objects, so no disk is shared."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ray

from ....errors import UserError
from ....models.learner import Learner
from ....progress import Progress
from ....study.code_files import sources
from ....study.training import is_user_code
from ....user_code.loading import unload
from ..calls import Call, Executor, Label

RETRIES = 3


class RayExecutor(Executor):
    """One task to a GPU or, where there are none, to a CPU. Ray must be running."""

    def __init__(self, learner: Learner) -> None:
        resources = ray.cluster_resources()
        on_cpus = learner.device == "cpu" or (learner.device == "auto" and learner.single_core)
        gpus = 0 if on_cpus else int(resources.get("GPU", 0))
        workers = gpus or int(resources.get("CPU", 0))
        if not workers or (learner.device == "cuda" and not gpus):
            lack = "GPU" if learner.device == "cuda" else "CPU"
            raise UserError(f"Ray has no {lack} to work on. Add a worker that has one, or change --device.")
        super().__init__(replace(learner, device="cuda" if gpus else "cpu"), workers)
        self._shared = ray.put(pack(self.learner))
        # Ray would start a new process for each task on a GPU, and compile its kernels again.
        remote = ray.remote(num_cpus=1, num_gpus=min(gpus, 1), max_retries=RETRIES, max_calls=0)
        self._remote = remote(_entry(version("unlearn-audit"), __name__))

    def run(self, tasks: Iterable[tuple[Label, Call]], progress: Progress) -> Iterator[tuple[Label, Any]]:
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


class _Notes(Progress):
    def __init__(self) -> None:
        self.notes: list[str] = []

    def note(self, text: str) -> None:
        self.notes.append(text)


def pack(learner: Learner) -> bytes:
    """The learner with the user's code. Ray's own serialiser would hand torch read-only arrays."""
    names = filter(is_user_code, (learner.study.model.kind, *learner.study.unlearn.methods))
    files = {name.rpartition(":")[0] for name in names}
    return pickle.dumps((learner, {file: sources(Path(file)) for file in files}))


def perform(shared: Any, packed: bytes) -> tuple[str | None, Any, list[str]]:
    """The user's mistake if there was one, the result, and what the task had to say."""
    task: Call = pickle.loads(packed)
    progress = _Notes()
    try:
        return None, task.function(_unpack(shared)[0], progress, *task.arguments), progress.notes
    except UserError as error:
        # Raised, it would come back wrapped in the worker's traceback.
        return str(error), None, progress.notes


@lru_cache(maxsize=1)
def _unpack(shared: Any) -> tuple[Learner, TemporaryDirectory[str]]:
    """The folder holds copies of the user's code, and lasts as long as this cache does."""
    unload()
    learner, sent = pickle.loads(ray.get(shared))
    folder = TemporaryDirectory(prefix="unlearn-audit-")

    def local(name: str) -> str:
        file, _, function = name.rpartition(":")
        # The original, where this machine has it, can still read the data files beside it.
        if file not in sent or (Path(file).is_file() and sources(Path(file)) == sent[file]):
            return name
        home = Path(folder.name, str([Path(each).parent for each in sent].index(Path(file).parent)))
        for relative, content in sent[file].items():
            (home / relative).parent.mkdir(parents=True, exist_ok=True)
            (home / relative).write_bytes(content)
        return f"{home / Path(file).name}:{function}"

    study = learner.study
    model = study.model.model_copy(update={"kind": local(study.model.kind)})
    unlearn = study.unlearn.model_copy(update={"methods": tuple(map(local, study.unlearn.methods))})
    return replace(learner, study=study.model_copy(update={"model": model, "unlearn": unlearn})), folder
