"""The one row of the `study` table."""

import platform
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from typing import Any, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, RootModel, SkipValidation, model_serializer

from ..study.audit import AuditSettings
from ..study.defence import DefenceSettings
from ..study.history import completed
from ..study.loading import as_recorded
from ..study.own_data import keeps_rows
from ..study.paths import FILES, portable
from ..study.section import Section
from ..tasks.base import Task
from ..tasks.known import stored_task

_Section = TypeVar("_Section", bound=Section)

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


class StudyFacts(BaseModel):
    """Figures about the whole study. Each kind gives those that it has, and only those are stored."""

    model_config = ConfigDict(frozen=True, extra="allow")

    models: int = 0
    block: int = 0
    secrets: int = 0
    secret_kind: Literal["sample", "group", "property"] = "sample"
    tracked: int = 0
    population: int | None = None
    methods: list[str] = []
    etas: list[float] = []
    validation: int = 0
    forget: int = 0
    person_of: dict[str, str] = {}
    """By the ids of D_u, where a person can have several rows."""
    defence_budget: int | None = None
    defence: str | None = None
    """What every command and page says beside a defended study's numbers."""
    protocols: list[str] = []
    train_size: int | None = None
    reference_train_size: int | None = None
    owner_train_size: int | None = None
    """The rows of the table, where the study takes it to be just what the deployed model was trained on."""
    designed_on: int = 0
    failed_checks: list[str] = []
    """What the health check found wrong. It comes before any finding."""
    task: dict[str, Any] | None = None
    """Read it as `StudyRecord.task`."""

    # Of a convex study.
    budgets: dict[str, list[int]] = {}
    sigmas: list[float] = []
    plane: bool = False
    continuous: list[str] = []

    # Of an attribute study.
    column: str = ""
    value: Any = None
    sensitive_rows: int = 0
    candidates: int = 0
    k: int = 0
    privacy: dict[str, Any] | None = None

    @property
    def forgotten_people(self) -> int:
        return len(set(self.person_of.values())) or self.forget

    @model_serializer(mode="wrap")
    def _given_only(self, dump: Callable[[Self], dict[str, Any]]) -> dict[str, Any]:
        return {name: value for name, value in dump(self).items() if name in self.model_fields_set}


class StoredSettings(RootModel[dict[str, Any]]):
    """A study's settings as `portable` gives them. A section is checked only when it is read, so a file
    opens whatever release wrote it."""

    @classmethod
    def of(cls, study: Section) -> Self:
        settings = portable(study)
        return cls(settings | {"store": settings["store"] | {"previews": keeps_rows(study)}})

    @property
    def given(self) -> dict[str, Any]:
        """The keys of a study file."""
        return as_recorded(self.root)

    @property
    def files(self) -> dict[str, str]:
        """The SHA-256 of each of the user's files that the study read."""
        named = self.root.get(FILES, {}).values()
        return {name: digest for each in named for name, digest in each.items() if digest}

    @property
    def seed(self) -> int:
        return int(self.root["seed"])

    @property
    def audit(self) -> AuditSettings:
        return self.section("audit", AuditSettings)

    @property
    def defence(self) -> DefenceSettings:
        return self.section("defence", DefenceSettings)

    @property
    def previews(self) -> bool:
        return keeps_rows(self.root)

    @property
    def share(self) -> float | None:
        share: float | None = self.root.get("train", {}).get("share")
        return share

    @property
    def private_stages(self) -> list[str]:
        return [stage for stage in ("train", "unlearn") if self.root.get(stage, {}).get("private")]

    def section(self, name: str, model: type[_Section]) -> _Section:
        stored = completed(model, self.root.get(name, {}))
        return model.model_validate({key: stored[key] for key in stored if key in model.model_fields})


class StudyRecord(BaseModel):
    model_config = ConfigDict(frozen=True)

    format_version: int = FORMAT_VERSION
    name: str
    kind: str
    created: str = Field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    settings: StoredSettings
    source: str = ""
    """What to call the data."""
    fingerprint: str = ""
    facts: StudyFacts = StudyFacts()
    warnings: tuple[SkipValidation[str], ...] = ()
    """Not validated, which would turn a `Message` into a string with no private parts."""
    notes: tuple[SkipValidation[str], ...] = ()
    hardware: str = ""
    timings: dict[str, float] = {}
    versions: dict[str, str] = Field(default_factory=_versions)

    @property
    def task(self) -> Task:
        return stored_task(self.facts.task, getattr(self.facts, "scale", None))

    def warnings_about(self, methods: Iterable[str]) -> list[str]:
        """That one did nothing or ruined the models. Every release stores those with its name first."""
        starts = tuple(f"{method} " for method in methods)
        return [warning for warning in self.warnings if warning.startswith(starts)]


JSON_FIELDS = ("settings", "facts", "warnings", "notes", "timings", "versions")
