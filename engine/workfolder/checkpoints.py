"""Arrays with a row a model, kept in one safetensors file for each finished group of models."""

import json
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from ..files import atomic
from ..progress import Progress
from ..study.training import Precision
from ..tasks.base import Task
from ..tasks.known import DEFAULT, stored_task

Arrays = dict[str, NDArray[Any]]

_NAME = re.compile(r"(\d+)-(\d+)\.safetensors")


@dataclass(frozen=True)
class Facts:
    """How a checkpoint came about."""

    seconds: float = 0.0
    hardware: str = ""
    warnings: tuple[str, ...] = ()
    task: Task = DEFAULT
    """Of its responses, if it holds any."""
    method_seconds: float = 0.0
    """The part of `seconds` that honest unlearning took, or 0 if that is not known."""
    precision: Precision = "auto"
    """Of a CPU's training, where the study chose one."""


@dataclass(frozen=True)
class Checkpoint:
    arrays: Arrays
    facts: Facts = field(default_factory=Facts)


@dataclass(frozen=True)
class Series:
    """A folder of checkpoints that depend on the same settings. Each file is named for its models."""

    folder: Path

    def save(self, models: range, checkpoint: Checkpoint) -> None:
        arrays = {name: np.ascontiguousarray(array) for name, array in checkpoint.arrays.items()}
        facts = vars(checkpoint.facts) | {"task": checkpoint.facts.task.stored()}
        with atomic(self._file(models)) as partial:
            try:
                save_file(arrays, partial, {"facts": json.dumps(facts)})
            except SafetensorError as error:
                raise OSError(str(error)) from error

    def read(self, models: range, wanted: Callable[[str], bool] = lambda _: True) -> Arrays:
        """The rows of these models, from however many files hold them."""
        parts: dict[str, list[NDArray[Any]]] = {}
        for held, rows in self._covering(models):
            with safe_open(self._file(held), "np") as file:
                for name in filter(wanted, file.keys()):
                    parts.setdefault(name, []).append(file.get_slice(name)[rows])
        return {name: rows[0] if len(rows) == 1 else np.concatenate(rows) for name, rows in parts.items()}

    def facts(self, models: int) -> list[Facts]:
        return [self._facts(held) for held, _ in self._covering(range(models))]

    def precision(self) -> Precision:
        """That of the models which it holds."""
        found = (self._facts(held).precision for held in self.held())
        return next((each for each in found if each != "auto"), "auto")

    def _facts(self, held: range) -> Facts:
        with safe_open(self._file(held), "np") as file:
            saved = json.loads(file.metadata()["facts"])
        task = stored_task(saved.get("task"), saved.pop("scale", None))
        return Facts(**saved | {"warnings": tuple(saved["warnings"]), "task": task})

    def _covering(self, models: range) -> Iterator[tuple[range, slice]]:
        done = models.start
        for held in self.held():
            stop = min(held.stop, models.stop)
            if held.start <= done < stop:
                yield held, slice(done - held.start, stop - held.start)
                done = stop
        if done < models.stop:
            raise FileNotFoundError(f"{self.folder} has no checkpoint of model {done}")

    def held(self) -> list[range]:
        """A file that was cut short, as by an interrupted copy, counts as missing and is made again."""
        names = (_NAME.fullmatch(path.name) for path in self.folder.glob("*.safetensors"))
        spans = sorted((int(name[1]), int(name[2])) for name in names if name)
        return [range(*span) for span in spans if _is_whole(self._file(range(*span)))]

    def _file(self, models: range) -> Path:
        return self.folder / f"{models.start:05}-{models.stop:05}.safetensors"


@dataclass(frozen=True)
class Part:
    """A series that must hold the first `models` models."""

    series: Series
    models: int

    def missing(self) -> set[int]:
        return set(range(self.models)).difference(*self.series.held())

    def left(self) -> int:
        return len(self.missing())


@dataclass(frozen=True)
class Gap:
    """A group of models, and the parts that lack them."""

    models: range
    parts: tuple[Part, ...]


def fill(
    stage: str,
    parts: Sequence[Part],
    size: int,
    compute: Callable[[Iterator[Gap]], Iterable[tuple[Gap, Sequence[Checkpoint]]]],
    progress: Progress,
) -> None:
    """Save what the parts lack, at most `size` models at a time. `compute` may finish gaps in any order."""
    missing, total = {part: part.missing() for part in parts}, sum(part.models for part in parts)
    progress.start(stage, total, total - sum(map(len, missing.values())))

    def gaps() -> Iterator[Gap]:
        every = range(max(part.models for part in parts))
        for lacking, run in groupby(every, lambda model: tuple(p for p in parts if model in missing[p])):
            models = list(run) if lacking else []
            for start in models[::size]:
                yield Gap(range(start, min(start + size, models[-1] + 1)), lacking)

    for gap, checkpoints in compute(gaps()):
        for part, checkpoint in zip(gap.parts, checkpoints, strict=True):
            part.series.save(gap.models, checkpoint)


def cached_arrays(path: Path, make: Callable[[], Mapping[str, NDArray[Any]]]) -> Arrays:
    """The arrays in the npz file `path`, which is made first if it is absent or damaged."""
    try:
        with np.load(path, allow_pickle=False) as file:
            return dict(file)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        arrays: dict[str, Any] = dict(make())
    save_arrays(path, arrays)
    return arrays


def save_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    with atomic(path) as partial, partial.open("wb") as target:
        np.savez(target, **arrays)


def _is_whole(path: Path) -> bool:
    try:
        with safe_open(path, "np"):
            return True
    except (SafetensorError, OSError):
        return False
