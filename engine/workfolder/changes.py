"""Which differences between two sets of portable settings make them different studies."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from ..study.loading import KINDS, as_recorded
from ..study.paths import FILES

FREE_SECTIONS = ("audit", "store", "defence")
"""These are computed from the stored responses, so changing them loses nothing."""
FREE_KEYS = ("forget.copies", "forget.copy_change", "verdict.references")
"""These only add probes, or models beside the surrogates."""


@dataclass(frozen=True)
class Change:
    key: str
    old: Any
    new: Any

    @property
    def grows(self) -> bool:
        """More models or more methods: all that was there is still part of the study."""
        if self.key == "train.models":
            return bool(self.new > self.old)
        return self.key == "unlearn.methods" and self.old != self.new and set(self.old) <= set(self.new)

    def __str__(self) -> str:
        if self.old == self.new:
            return f"{self.key}: the content of {_show(self.new)} has changed"
        return f"{self.key}: was {_show(self.old)}, now {_show(self.new)}"


def changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[Change]:
    """What differs outside the free sections. Files count as equal when their content is."""
    if old.get("kind") != new.get("kind"):
        return [Change("kind", old.get("kind"), new.get("kind"))]
    found = []
    for key, before, after in _pairs(_with_defaults(old), _with_defaults(new)):
        if key.partition(".")[0] in FREE_SECTIONS or key in FREE_KEYS:
            continue
        was, now = (settings.get(FILES, {}).get(key, {}) for settings in (old, new))
        edited = [name for name in now if None not in (was.get(name), now[name]) and was[name] != now[name]]
        found += [Change(key, name, name) for name in edited]
        renamed = bool(now) and None not in now.values() and list(was.values()) == list(now.values())
        if before != after and not (renamed and key.startswith(("data.", "forget."))):
            found.append(Change(key, before, after))
    return found


def _with_defaults(settings: Mapping[str, Any]) -> Mapping[str, Any]:
    """Settings that an earlier version stored lack the keys that were added since."""
    bare = as_recorded(settings)
    with suppress(KeyError, ValidationError):
        return KINDS[bare["kind"]].model_validate(bare).model_dump(mode="json")
    return bare


def _pairs(
    old: Mapping[str, Any], new: Mapping[str, Any], prefix: str = ""
) -> Iterator[tuple[str, Any, Any]]:
    for name, after in new.items():
        before = old.get(name, after)
        if isinstance(before, Mapping) and isinstance(after, Mapping) and before.keys() <= after.keys():
            yield from _pairs(before, after, f"{prefix}{name}.")
        else:
            yield prefix + name, before, after


def _show(value: Any) -> str:
    return "not set" if value is None else json.dumps(value, ensure_ascii=False)
