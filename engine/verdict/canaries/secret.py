"""The file that holds the coins, and the hash that commits the auditor to them."""

import hashlib
import io
import json
import math
from pathlib import Path
from typing import Literal

import pandas as pd
from pydantic import BaseModel, ConfigDict, ValidationError

from ...errors import UserError
from ...files import atomic

SECRET_FILE, ENROL_FILE, QUERIES_FILE = "secret.json", "enrol.csv", "queries.csv"

Design = Literal["natural", "marked", "controls"]
Response = Literal["probability", "log_likelihood"]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    sample: str
    label: str
    features: list[str]
    references: list[float]
    """Its score under each reference model, the most useful first."""


class Secret(BaseModel):
    """All that `ask` and a verdict need."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    format: Literal[1] = 1
    salt: str
    seeded: bool
    design: Design
    level: float
    tolerance: float
    response: Response
    classes: list[str]
    types: dict[str, str]
    """The features' columns in order, each with its pandas type."""
    unlike_in: str | None
    """The column in which deleted and control records differ, if they do."""
    enrol_hash: str | None
    pairs: list[tuple[int, int]]
    """The places in `records` of each enrolled record and its partner."""
    records: list[Record]
    """In the order of the queries."""

    @property
    def hash(self) -> str:
        """SHA-256 of everything, as JSON with no spaces."""
        return hashlib.sha256(json.dumps(self.model_dump(), separators=(",", ":")).encode()).hexdigest()

    def write(self, path: Path) -> None:
        with atomic(path) as partial:
            partial.touch(0o600)
            partial.write_text(json.dumps({"hash": self.hash, **self.model_dump()}) + "\n")


def read_secret(path: Path, committed: str | None = None) -> Secret:
    """From the folder or the file. `committed` is the hash that was handed over beforehand."""
    file = path / SECRET_FILE if path.is_dir() else path
    try:
        content = json.loads(file.read_bytes())
        written = content.pop("hash")
        secret = Secret.model_validate(content)
    except OSError as error:
        raise UserError(
            f"Could not read {file}: {error.strerror}. Name the folder that `unlearn-audit canary new` wrote."
        ) from error
    except (ValidationError, ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise UserError(
            f"{file} holds no canaries that this release can read. Name the folder that "
            "`unlearn-audit canary new` wrote, unchanged."
        ) from error
    if written != secret.hash:
        raise UserError(
            f"{file} was changed after it was written: its hash no longer fits. Use the original."
        )
    if committed is not None and committed.strip().lower() != secret.hash:
        raise UserError(
            f"These are not the canaries that were agreed: their hash is {secret.hash}, and --hash is "
            f"{committed}. Use the agreed folder."
        )
    return secret


def typed(cells: pd.DataFrame, types: dict[str, str] | None = None) -> pd.DataFrame:
    """Cells of text as `pandas.read_csv` gives them, which is how most models met their training data."""
    known = {name: kind for name, kind in (types or {}).items() if kind != "object"}
    text = io.StringIO(cells.to_csv(index=False))
    return pd.read_csv(text, dtype=known, low_memory=False, skip_blank_lines=False)


def same_class(name: object, other: object) -> bool:
    """1, 1.0 and "1" name one class, and so do true and "True"."""
    return class_key(name) == class_key(other)


def class_key(name: object) -> float | str:
    text = str(name).strip()
    try:
        return float(text) if math.isfinite(float(text)) else text
    except ValueError:
        return text.lower() if text.lower() in ("true", "false") else text
