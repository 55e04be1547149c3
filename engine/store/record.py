"""The one row of the `study` table."""

import platform
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, SkipValidation

FORMAT_VERSION = 1
"""Raised when a reader of the previous version would misread the file. New tables and columns don't."""

_LIBRARIES = ("unlearn-audit", "numpy", "scipy", "pandas", "duckdb", "torch", "scikit-learn")


def _versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for library in _LIBRARIES:
        try:
            found[library] = version(library)
        except PackageNotFoundError:
            continue
    return found


class StudyRecord(BaseModel):
    model_config = ConfigDict(frozen=True)

    format_version: int = FORMAT_VERSION
    name: str
    kind: str
    """`surrogates`, `imported`, `convex`, `twins` or `attribute`."""
    created: str = Field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    settings: dict[str, Any]
    """As `engine.study.paths.portable` gives them."""
    source: str = ""
    """What to call the data."""
    fingerprint: str = ""
    facts: dict[str, Any] = {}
    """Figures about the whole study, such as `models` and `secrets`."""
    warnings: tuple[SkipValidation[str], ...] = ()
    """Not validated, which would turn a `Message` into a string with no private parts."""
    notes: tuple[SkipValidation[str], ...] = ()
    hardware: str = ""
    timings: dict[str, float] = {}
    versions: dict[str, str] = Field(default_factory=_versions)


JSON_FIELDS = ("settings", "facts", "warnings", "notes", "timings", "versions")
