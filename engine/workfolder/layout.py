"""Where each checkpoint lies in a work folder. A name ends in a hash of all that its content depends on.

- `study.json`, `status.json`, `inputs/`: the settings and hashes; the stage; copies of the user's queries.
- `roster-`, `previews-`, `neighbours…-KEY.npz`: ids, roles and secrets; the samples' content; their nearest
  validation samples.
- `trained-KEY/`: `weights/NAME`, and the packed secret bits in `member`.
- `guide-`, `pilots-KEY.npz`, `strength-KEY.json`: the guide; the calibration's models; one method's rate.
- `answered-`, `unlearned-`, `subset-KEY/`: `ETA/margins`, utilities and losses; before unlearning, for one
  method, and for one subset of the forget set.

A file such as `00128-00256.safetensors` has a row for each of models 128 to 255. The columns of `margins` are
the validation samples, the forget set, its near copies, the tracked and listed ones, and at η = 1 the rest.
"""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..models.learners import revised
from ..study.paths import short_name
from ..study.surrogates import SurrogateStudy
from .checkpoints import Series

TRAINED, UNLEARNED = "trained", "unlearned"
EXTRA_INPUTS = "extra inputs"
"""Among the hashes of code, that of the data which only this code sees."""


@dataclass(frozen=True)
class Layout:
    folder: Path
    study: SurrogateStudy
    fingerprint: str
    code: Mapping[str, str]
    references: bool = False
    """Whether its series are the reference models', and not the surrogates'."""

    def samples(self) -> Path:
        return self._data_file("roster")

    def previews(self) -> Path:
        return self._data_file("previews")

    def remove_cells(self) -> None:
        """What runs with previews left. Both can be made again from the data."""
        for path in {*self.folder.glob("previews-*.npz"), *self.folder.glob("roster-*.npz")}:
            if path != self.samples():
                path.unlink()

    def neighbours(self) -> Path:
        return self._data_file(f"neighbours{self.study.audit.max_budget}")

    def trained(self) -> Series:
        return self._series(TRAINED, self._training())

    def pilots(self) -> Path:
        return self.folder / f"pilots-{_hash(self._training())}.npz"

    def guide(self) -> Path:
        return self.folder / f"guide-{_hash([self._training(), *self._copies()])}.npz"

    def trained_responses(self, probes: str) -> Series:
        return self._series("answered", self._training(), probes, *self._copies())

    def strength(self, method: str) -> Path:
        return self.folder / f"strength-{_hash(self._unlearning(method))}.json"

    def unlearned(self, method: str, probes: str) -> Series:
        return self._series(UNLEARNED, self._unlearning(method), probes, *self._copies())

    def skipping(self, method: str, probes: str) -> Series:
        return self._series("skipping", self._unlearning(method), probes, *self._copies())

    def subset(self, method: str, probes: str, size: int, repeat: int) -> Series:
        return self._series("subset", self._unlearning(method), probes, size, repeat, *self._copies())

    def _data_file(self, what: str) -> Path:
        return self.folder / f"{what}-{_hash(self._data() + self._copies())}.npz"

    def _series(self, what: str, *inputs: Any) -> Series:
        return Series(self.folder / f"{what}-{_hash([*inputs, 'references'] if self.references else inputs)}")

    def _data(self) -> list[Any]:
        study = self.study
        forget = (
            {} if study.forget.file else study.forget.identity("sizes", "repeats", "copies", "copy_change")
        )
        data = study.data.identity("source", "folder", "download", "exclude")
        if study.data.validation_file:
            del data["validation"]
        return [self.fingerprint, study.seed, data, forget, study.secrets.identity(), study.train.share]

    def _copies(self) -> list[Any]:
        """Near copies are only asked about, so no weights depend on them."""
        forget = self.study.forget
        return [forget.copies, forget.copy_change] if forget.copies else []

    def _training(self) -> list[Any]:
        model, train = self.study.model, self.study.train
        return [
            self._data(),
            self._identity(model.kind) + self.code.get(EXTRA_INPUTS, ""),
            # A base in a folder is known by its content, among the extra inputs.
            model.identity("kind", *["base"] * bool(model.base_folder)),
            train.identity("models"),
        ]

    def _unlearning(self, method: str) -> list[Any]:
        identity = self._identity(revised(self.study.model.kind, method))
        return [self._training(), identity, self.study.unlearn.for_method(method).identity("methods")]

    def _identity(self, name: str) -> str:
        """A user's code is known by its content and its function, whatever its file is called."""
        content = self.code.get(short_name(name))
        return f"{content}:{name.rpartition(':')[2]}" if content else name


def _hash(inputs: Any) -> str:
    return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()[:16]


def has_checkpoints(folder: Path, what: str) -> bool:
    """Whether the work folder has any `TRAINED` or `UNLEARNED` models, of whichever settings."""
    return any(folder.glob(f"{what}-*/*.safetensors"))
