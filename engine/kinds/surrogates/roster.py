"""All that the audit needs to know of the data, kept in the work folder so that it needs no data."""

import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...arrays import Ints, Strings
from ...data.messages import pack_private, unpack_private
from ...files import atomic
from ...workfolder.checkpoints import Arrays

if TYPE_CHECKING:
    from ...audit.cube import SecretKind
    from ...data.preparation import StudyData


@dataclass(frozen=True)
class Roster:
    """The samples' ids and roles, and the secrets. Rows are the data set's."""

    source: str
    ids: Strings
    validation: Ints
    forget: Ints
    retained: Ints
    secret_kind: "SecretKind"
    secret_ids: Strings
    own_rows: Ints
    """For each secret, the row that a curious auditor would ask about, or −1."""
    train_size: int
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    copies: Ints = field(default_factory=lambda: np.empty(0, np.int64))

    @classmethod
    def of(cls, data: "StudyData") -> Self:
        split, secrets = data.split, data.membership
        return cls(
            source=data.dataset.name,
            ids=data.dataset.ids,
            validation=split.validation,
            forget=split.forget,
            retained=split.retained,
            secret_kind=secrets.kind,
            secret_ids=secrets.ids,
            own_rows=secrets.own_rows,
            train_size=data.train_size,
            notes=data.notes,
            warnings=data.warnings,
            copies=split.copies,
        )

    def packed(self) -> Arrays:
        values = vars(self) | {"private": pack_private(self.warnings + self.notes)}
        return {name: np.asarray(value) for name, value in values.items()}

    @classmethod
    def unpacked(cls, arrays: Arrays) -> Self:
        values: dict[str, Any] = {
            name: array if array.ndim else array.item() for name, array in arrays.items()
        }
        values |= unpack_private(values["warnings"], values["notes"], values.pop("private", None))
        return cls(**values)


def kept(path: Path, make: Callable[[], Mapping[str, NDArray[Any]]]) -> Arrays:
    """The arrays in the npz file `path`, which is made first if it is absent or damaged."""
    try:
        with np.load(path, allow_pickle=False) as file:
            return dict(file)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        arrays: dict[str, Any] = dict(make())
    with atomic(path) as partial, partial.open("wb") as target:
        np.savez(target, **arrays)
    return arrays


def pack_previews(previews: pd.DataFrame) -> Arrays:
    """Each column as its cells' bytes end to end, with their lengths; −1 marks an empty cell."""
    arrays: Arrays = {}
    for column in previews:
        cells = [None if pd.isna(cell) else cell for cell in previews[column]]
        encoded = [cell if isinstance(cell, bytes | None) else str(cell).encode() for cell in cells]
        arrays[column] = np.frombuffer(b"".join(cell or b"" for cell in encoded), np.uint8)
        arrays[f"{column}.lengths"] = np.array([-1 if cell is None else len(cell) for cell in encoded])
    return arrays


def unpack_previews(arrays: Arrays) -> pd.DataFrame:
    columns: dict[str, list[Any]] = {}
    for column in (name for name in arrays if "." not in name):
        content, lengths = arrays[column].tobytes(), arrays[f"{column}.lengths"]
        spans = zip(lengths.clip(0).cumsum().tolist(), lengths.tolist(), strict=True)
        cells = [None if length < 0 else content[end - length : end] for end, length in spans]
        columns[column] = cells if column == "image" else [None if c is None else c.decode() for c in cells]
    return pd.DataFrame(columns)
