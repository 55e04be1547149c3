"""Warnings and notes that quote a user's cells, and how they are kept out of files that must hold none."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Self

# The first release stored no private values. Its wording can no longer change, so this finds them all.
_FORMAT_1 = re.compile(r"(?<=has the label ).*(?=\. Such a sample)|(?<=has both ).*(?=, which count)", re.S)


class Message(str):
    """A warning or a note with parts that come from the user's cells. One without may be a plain string."""

    private: tuple[str, ...]

    def __new__(cls, text: str, private: Iterable[str] = ()) -> Self:
        message = super().__new__(cls, text)
        message.private = tuple(part for part in private if part)
        return message


def without_private(texts: Iterable[str]) -> tuple[str, ...]:
    """Each text with its private parts replaced. One that is private as a whole is left out."""
    public = []
    for text in texts:
        private = text.private if isinstance(text, Message) else ()
        if text not in private:
            for part in sorted(private, key=len, reverse=True):
                text = text.replace(part, "[not stored]")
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
