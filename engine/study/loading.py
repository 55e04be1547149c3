"""Read a study from a TOML file or a preset, with `--set` overrides."""

import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from ..errors import UserError, abridge, suggest
from .attribute import AttributeStudy
from .convex import ConvexStudy
from .history import completed, with_kept_defaults
from .limits import past_limits
from .paths import FILES, anchored
from .problems import problems
from .section import Section
from .surrogates import ImportedStudy, SurrogateStudy
from .twins import TwinsStudy

DEFAULT_KIND = "surrogates"
KINDS: dict[str, type[Section]] = {
    "surrogates": SurrogateStudy,
    "convex": ConvexStudy,
    "twins": TwinsStudy,
    "attribute": AttributeStudy,
}


PRESETS = Path(__file__).parent / "presets"

Settings = TypeVar("Settings", bound=Section)


def presets() -> dict[str, Path]:
    return {path.stem: path for path in sorted(PRESETS.glob("*.toml"))}


def find_study(spec: str | Path) -> Path | None:
    """The file of the preset called `spec`, else the file at that path, if there is one."""
    path = Path(spec).expanduser()
    return presets().get(str(spec)) or (path if path.is_file() else None)


def load_study(spec: str | Path, overrides: Iterable[str] = ()) -> tuple[Section, str]:
    """The study's settings, with absolute paths, and its default name."""
    given, name = read_study(spec)
    return build_study(given, overrides), name


def read_study(spec: str | Path) -> tuple[dict[str, Any], str]:
    """The keys that a preset or a study file gives, with absolute paths, and its default name."""
    path = find_study(spec)
    if path is None:
        raise UserError(
            f"{str(spec)!r} is neither a study file nor a preset. Give the path of a TOML file, or one of: "
            f"{abridge(presets(), 30)}."
        )
    return anchored(_read(path), path.parent), path.stem


def build_study(
    given: Mapping[str, Any], overrides: Iterable[str] = (), begun: Mapping[str, Any] | None = None
) -> Section:
    """The settings of whichever kind `given` names. `begun` is what an earlier run of the study recorded."""
    merged = _merge(given, _parse(overrides))
    kind = merged.setdefault("kind", DEFAULT_KIND)
    if not isinstance(kind, str) or kind not in KINDS:
        raise UserError(f"kind = {kind!r} is not a kind of study. {suggest(str(kind), KINDS)}")
    if begun is not None and begun.get("kind") == kind:
        merged = with_kept_defaults(KINDS[kind], merged, begun)
    return _validate(KINDS[kind], merged)


def as_recorded(stored: Mapping[str, Any]) -> dict[str, Any]:
    """The keys of a study file that mean today what these stored settings meant when they were written."""
    given = {key: value for key, value in stored.items() if key != FILES}
    settings = (KINDS | {"imported": ImportedStudy}).get(given.get("kind", ""))
    return given if settings is None else completed(settings, given)


def load_settings(
    settings: type[Settings], overrides: Iterable[str], given: Mapping[str, Any] | None = None
) -> Settings:
    """A class's defaults, or the values `given`, with `--set` overrides."""
    return _validate(settings, _merge(given or {}, _parse(overrides)))


def _read(path: Path) -> dict[str, Any]:
    remedy = (
        "A study file has [sections] and key = value lines, with plain spaces, text in straight quotes and "
        "/ in paths; `unlearn-audit init` writes one for a table."
    )
    try:
        given = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UserError(f"Could not read {path}: {error.strerror}. Check its permissions.") from error
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text. A study is a TOML file; save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path} is not valid TOML: {error}. {remedy}") from error
    if not given:
        raise UserError(f"{path} is empty. {remedy}")
    return given


def _parse(overrides: Iterable[str]) -> dict[str, Any]:
    parsed: dict[str, Any] = {}
    for override in overrides:
        key, equals, text = (part.strip() for part in override.partition("="))
        if not equals or not all(key.split(".")):
            raise UserError(f"--set {override!r} is not KEY=VALUE. Write it like --set train.models=64.")
        value = _value(text)
        for part in reversed(key.split(".")):
            value = {part: value}
        parsed = _merge(parsed, value)
    return anchored(parsed, Path.cwd())


def _value(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        # The shell takes the quotes out of ["ga","salun"].
        if text.startswith("[") and text.endswith("]"):
            return [_value(item.strip()) for item in text[1:-1].split(",") if item.strip()]
        return text


def _merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        both = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = _merge(merged[key], value) if both else value
    return merged


def _validate(settings: type[Settings], given: Mapping[str, Any]) -> Settings:
    try:
        study = settings.model_validate(given)
        if not (lines := list(past_limits(study.model_dump()))):
            return study
    except ValidationError as error:
        lines = problems(error, settings)
    listed = f"The study has {len(lines)} problems:\n" + "\n".join(f"  - {line}" for line in lines)
    raise UserError(lines[0] if len(lines) == 1 else listed)
