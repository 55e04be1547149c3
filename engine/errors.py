"""The one kind of failure that is the user's to fix."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(Exception):
    """A mistake in what the user gave. The message states the cause and the remedy."""


def suggest(wrong: str, choices: Iterable[str]) -> str:
    """A sentence naming the nearest of `choices`, or listing them when none is near."""
    options = list(choices)
    nearest = get_close_matches(wrong, options, n=1)
    if nearest:
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from: {abridge(options, 20)}." if options else "There is nothing to choose from."


def abridge(items: Iterable[object], most: int = 5) -> str:
    """The first few items, comma-separated, and how many were left out."""
    words = [str(item) for item in items]
    return ", ".join(words[:most]) + (f" and {len(words) - most:,} more" if len(words) > most else "")
