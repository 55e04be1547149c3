"""A Ray worker's side of a task."""

import pickle
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ray

from ....errors import UserError
from ....models.learner import Learner
from ....models.user_code.loading import unload
from ....progress import Progress
from ....study.code_files import sources
from ....study.training import is_user_code
from ..executor import Task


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
    task: Task = pickle.loads(packed)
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
