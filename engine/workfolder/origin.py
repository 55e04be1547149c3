"""Where a study's own data lies: a private note beside its results file, which holds no paths."""

import hashlib
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict

from ..data.sources import source_paths
from ..errors import UserError
from ..study.convex import ConvexStudy
from ..study.data import DataSettings, names_path
from ..study.loading import as_recorded, build_study
from ..study.own_data import is_public, keeps_rows
from ..study.paths import content_hash, names_function
from ..study.section import Section
from ..study.surrogates import SurrogateStudy
from ..study.twins import TwinsStudy

_SUFFIX = ".origin"


class Origin(BaseModel):
    model_config = ConfigDict(frozen=True)

    settings: dict[str, Any]
    """With absolute paths: those that it takes to read the rows, or to solve a convex study again."""
    stamps: dict[str, str | None]
    """Of each file or folder, from before the study read it."""
    fingerprint: str = ""
    """Of the study's data. Results files find their note by it, whatever they are called."""

    @classmethod
    def of(cls, study: Section) -> Self | None:
        """None for a study that has no need of one."""
        if not isinstance(study, SurrogateStudy | TwinsStudy | ConvexStudy):
            return None
        if is_public(study) or keeps_rows(study):
            return None
        settings = study.model_dump(mode="json")
        if not isinstance(study, ConvexStudy):
            settings = {"kind": study.kind, "data": settings["data"] | {"exclude": None}}
        return cls(settings=settings, stamps=_stamps(settings))

    @property
    def data(self) -> DataSettings:
        return _data(self.settings)

    @property
    def convex(self) -> ConvexStudy | None:
        if self.settings["kind"] != "convex":
            return None
        study = build_study(as_recorded(self.settings))
        assert isinstance(study, ConvexStudy)
        return study

    @property
    def runs_code(self) -> bool:
        """Only a command that names the study may start its code, and what that returns has no stamp."""
        return any(map(names_function, self.stamps))

    def unchanged(self) -> bool:
        try:
            return not self.runs_code and _stamps(self.settings) == self.stamps
        except (UserError, OSError):
            return False


def origin_file(results: Path, name: str) -> Path:
    return results / f".{name}{_SUFFIX}"


def origins(results: Path, fingerprint: str) -> list[Origin]:
    """The notes in a results folder of the data with this fingerprint."""
    found = []
    for path in sorted(results.glob(f".*{_SUFFIX}")):
        try:
            found.append(Origin.model_validate_json(path.read_bytes()))
        except (OSError, ValueError):
            continue
    return [origin for origin in found if origin.fingerprint == fingerprint]


def _data(settings: dict[str, Any]) -> DataSettings:
    given = as_recorded(settings)["data"]
    return DataSettings.model_validate(
        {key: given[key] for key in DataSettings.model_fields if given.get(key) is not None}
    )


def _stamps(settings: dict[str, Any]) -> dict[str, str | None]:
    data = _data(settings)
    paths = source_paths(data) if names_path("data.source", data.source[0]) else []
    lists = [data.validation_file, data.exclude, settings.get("audit", {}).get("queries")]
    if names_path("forget.select", select := settings.get("forget", {}).get("select", "random")):
        lists.append(select)
    return {str(path): _stamp(path) for path in (*paths, *(Path(each) for each in lists if each))}


def _stamp(path: Path) -> str | None:
    if not path.is_dir():
        return content_hash(path)
    files = ((each, each.stat()) for each in sorted(path.rglob("*")) if each.is_file())
    listed = [(str(each), found.st_size, found.st_mtime_ns) for each, found in files]
    return hashlib.sha256(repr(listed).encode()).hexdigest()
