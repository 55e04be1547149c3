"""Settings that were recorded when the defaults were others than today's."""

from collections.abc import Iterator, Mapping
from typing import Any, get_args

from pydantic_core import to_jsonable_python

from .section import Section

_NEVER_KEPT = ("store",)
"""No checkpoint and no estimate rests on these, so a study that is run again takes today's defaults."""


def completed(settings: type[Section], recorded: Mapping[str, Any]) -> dict[str, Any]:
    """`recorded`, where each key that is newer than the record has the value that it then had in effect."""
    whole = dict(recorded)
    for key, former, inner in _keys(settings):
        if key not in whole and former:
            whole[key] = former[0]
        elif inner and (filled := completed(inner, whole.get(key) or {})) and _holds(settings, key, whole):
            whole[key] = filled
    return whole


def with_kept_defaults(
    settings: type[Section], given: Mapping[str, Any], recorded: Mapping[str, Any]
) -> dict[str, Any]:
    """`given`, where each key that it leaves out keeps an earlier default that the study was begun with."""
    kept, recorded = dict(given), completed(settings, recorded)
    for key, former, inner in _keys(settings):
        own, theirs = given.get(key, {}), recorded.get(key)
        if key in _NEVER_KEPT:
            continue
        if key not in given and theirs in former:
            kept[key] = theirs
        elif inner and isinstance(own, Mapping) and theirs and _holds(settings, key, given):
            found = with_kept_defaults(inner, own, theirs)
            kept |= {key: _start(settings, key, given) | found} if found != own else {}
    return kept


def _keys(settings: type[Section]) -> Iterator[tuple[str, list[Any], type[Section] | None]]:
    """Each key, its earlier defaults as they are recorded, and its class if it is a section."""
    for key, field in settings.model_fields.items():
        kinds = (field.annotation, *get_args(field.annotation))
        inner = next((kind for kind in kinds if isinstance(kind, type) and issubclass(kind, Section)), None)
        yield key, to_jsonable_python(settings.defaults(key)[:-1]), inner


def _holds(settings: type[Section], key: str, values: Mapping[str, Any]) -> bool:
    """Whether the section is there: one such as [train.private] is off unless it is given."""
    return values.get(key, settings.defaults(key)[-1]) is not None


def _start(settings: type[Section], key: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """A kind of study may have its own values for a section that is left out whole."""
    return {} if key in given else settings.defaults(key)[-1].model_dump(mode="json", exclude_unset=True)
