"""What is handed over in place of the responses, for every kind of test.

Each figure that depends on the model is one more response from which a reader can learn who is still in its
training set. So a certificate holds the verdict and one rounded estimate, and nothing per person or query.
"""

import hashlib
import hmac
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Literal

import pandas as pd
from pydantic import Field, field_validator

from ..files import secret_key
from ..spreadsheet import to_csv
from ..tasks.known import DEFAULT
from .envelope import Part

KEY_FILE = "certificate.key"
CLEARED, FAILED = ("consistent", "forgotten"), ("dishonest", "remembered")


def exit_code(verdict: str) -> int:
    """2 is a mistake in the input."""
    return 0 if verdict in CLEARED else 1 if verdict in FAILED else 3


def _version() -> str:
    try:
        return version("unlearn-audit")
    except PackageNotFoundError:
        return "unknown"


class Estimate(Part):
    value: float
    low: float | None
    high: float | None

    @field_validator("value", "low", "high")
    @classmethod
    def _two_digits(cls, number: float | None) -> float | None:
        return None if number is None else round(number, 2) + 0.0


class Certificate(Part):
    format: Literal[1] = 1
    test: str
    """`surrogates`, `canaries` or `check`."""
    task: str = DEFAULT.name
    verdict: str
    reason: str | None
    model: str
    """What was asked: an address, a function or a file."""
    about: str | None = None
    """The user's own words on the model's version."""
    estimate: Estimate | None
    terms: dict[str, str | bool | int | float | None]
    """What was fixed before the model was asked."""
    counts: dict[str, int]
    warnings: list[str]
    """About the test, never about the model's responses."""
    digests: dict[str, str]
    version: str = Field(default_factory=_version)
    made: str = Field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))


class Digester:
    """Keyed digests of personal data. A plain hash would let a reader test guesses about it."""

    def __init__(self, results: Path) -> None:
        self._key = secret_key(results / KEY_FILE).encode()

    def __call__(self, content: bytes) -> str:
        return hmac.new(self._key, content, "sha256").hexdigest()

    def of(self, source: Path | pd.DataFrame) -> str:
        """Of a frame as CSV, of a file, or of a folder's files in the order of their names."""
        if isinstance(source, pd.DataFrame):
            return f"HMAC-SHA-256 {self(to_csv(source).encode())}"
        files = sorted(filter(Path.is_file, source.iterdir())) if source.is_dir() else [source]
        digest = hmac.new(self._key, digestmod="sha256")
        for path in files:
            with path.open("rb") as file:
                hashlib.file_digest(file, lambda: digest)
        return f"HMAC-SHA-256 {digest.hexdigest()}"
