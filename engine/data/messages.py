"""Warnings, notes and settings that quote a user's cells, and keeping those out of a results file."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from typing import Any, Self

from ..study.data import CLASS_PREFIX

NOT_STORED = "[not stored]"
_QUOTING_KEYS = ("data.missing", "forget.select", "secrets.value", "attribute.value")
# The first release stored no private values. Its wording can no longer change, so this finds them all.
_FORMAT_1 = re.compile(r"(?<=has the label ).*(?=\. Such a sample)|(?<=has both ).*(?=, which count)", re.S)


class Message(str):
    """A warning or a note with parts that come from the user's cells. One without may be a plain string."""

    private: tuple[str, ...]

    def __new__(cls, text: str, private: Iterable[str] = ()) -> Self:
        message = super().__new__(cls, text)
        message.private = tuple(part for part in private if part)
        return message


def marked(texts: Iterable[str], cells: Iterable[str]) -> tuple[Message, ...]:
    """The texts, with any of `cells` that they hold as further private parts."""
    cells = list(map(str, cells))
    return tuple(
        Message(text, [*getattr(text, "private", ()), *(cell for cell in cells if cell in text)])
        for text in texts
    )


def without_private(texts: Iterable[str]) -> tuple[str, ...]:
    """Each text with its private parts replaced. One that is private as a whole is left out."""
    public = []
    for text in texts:
        private = text.private if isinstance(text, Message) else ()
        if text not in private:
            for part in sorted(private, key=len, reverse=True):
                text = text.replace(part, NOT_STORED)
            public.append(text)
    return tuple(public)


def pack_private(texts: Iterable[str]) -> str:
    """The private parts, as JSON to store beside the texts."""
    return json.dumps({text: text.private for text in texts if isinstance(text, Message)}, ensure_ascii=False)


def unpack_private(
    warnings: Sequence[str], notes: Sequence[str], packed: str | None
) -> dict[str, tuple[Message, ...]]:
    """Stored `warnings` and `notes` with their private parts. A file of the first release packed none."""
    if packed is None:
        private = {note: [note] for note in notes} | {text: _FORMAT_1.findall(text) for text in warnings}
    else:
        private = json.loads(packed)
    return {
        name: tuple(Message(text, private.get(text, ())) for text in texts)
        for name, texts in (("warnings", warnings), ("notes", notes))
    }


def without_private_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    public = deepcopy(dict(settings))
    for section, key, value in _quoting(settings):
        prefix = CLASS_PREFIX if key == "select" else ""
        public[section][key] = prefix + NOT_STORED if isinstance(value, str) else [NOT_STORED]
    return public


def with_private_settings(stored: Mapping[str, Any], known: Mapping[str, Any]) -> dict[str, Any]:
    """`stored`, with what it leaves out taken from the `known` settings."""
    whole = deepcopy(dict(stored))
    for section, key, value in _quoting(known):
        if NOT_STORED in str(whole.get(section, {}).get(key)):
            whole[section][key] = value
    return whole


def _quoting(settings: Mapping[str, Any]) -> Iterator[tuple[str, str, Any]]:
    for section, key in (dotted.split(".") for dotted in _QUOTING_KEYS):
        value = settings.get(section, {}).get(key)
        if value and (key != "select" or value.startswith(CLASS_PREFIX)):
            yield section, key, value
