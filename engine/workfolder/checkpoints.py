"""Arrays with a row a model, kept in one safetensors file for each finished group of models."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from ..files import atomic

Arrays = dict[str, NDArray[Any]]

_NAME = re.compile(r"(\d+)-(\d+)\.safetensors")


@dataclass(frozen=True)
class Facts:
    """How a checkpoint came about."""

    seconds: float = 0.0
    hardware: str = ""
    warnings: tuple[str, ...] = ()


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
        with atomic(self._file(models)) as partial:
            try:
                save_file(arrays, partial, {"facts": json.dumps(asdict(checkpoint.facts))})
            except SafetensorError as error:
                raise OSError(str(error)) from error
            # safetensors ignores the umask, which would hide the file from colleagues who share the folder.
            partial.chmod(self.folder.stat().st_mode & 0o666)

    def missing(self, models: int) -> list[range]:
        """The runs of the first `models` models that no checkpoint holds."""
        gaps, done = [], 0
        for held in [*self._held(), range(models, models)]:
            if done < min(held.start, models):
                gaps.append(range(done, min(held.start, models)))
            done = max(done, held.stop)
        return gaps

    def read(self, models: range, wanted: Callable[[str], bool] = lambda _: True) -> Arrays:
        """The rows of these models, from however many files hold them."""
        parts: dict[str, list[NDArray[Any]]] = {}
        for held, rows in self._covering(models):
            with safe_open(self._file(held), "np") as file:
                for name in filter(wanted, file.keys()):
                    parts.setdefault(name, []).append(file.get_slice(name)[rows])
        return {name: rows[0] if len(rows) == 1 else np.concatenate(rows) for name, rows in parts.items()}

    def facts(self, models: int) -> list[Facts]:
        found = []
        for held, _ in self._covering(range(models)):
            with safe_open(self._file(held), "np") as file:
                saved = json.loads(file.metadata()["facts"])
            found.append(Facts(saved["seconds"], saved["hardware"], tuple(saved["warnings"])))
        return found

    def _covering(self, models: range) -> Iterator[tuple[range, slice]]:
        done = models.start
        for held in self._held():
            stop = min(held.stop, models.stop)
            if held.start <= done < stop:
                yield held, slice(done - held.start, stop - held.start)
                done = stop
        if done < models.stop:
            raise FileNotFoundError(f"{self.folder} has no checkpoint of model {done}")

    def _held(self) -> list[range]:
        """A file that was cut short, as by an interrupted copy, counts as missing and is made again."""
        names = (_NAME.fullmatch(path.name) for path in self.folder.glob("*.safetensors"))
        spans = sorted((int(name[1]), int(name[2])) for name in names if name)
        return [range(*span) for span in spans if _is_whole(self._file(range(*span)))]

    def _file(self, models: range) -> Path:
        return self.folder / f"{models.start:05}-{models.stop:05}.safetensors"


def _is_whole(path: Path) -> bool:
    try:
        with safe_open(path, "np"):
            return True
    except (SafetensorError, OSError):
        return False
