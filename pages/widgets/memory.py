"""Answers that are worked out once for all readers. A results file never changes, so they never go stale."""

from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any, TypeVar

Answer = TypeVar("Answer")


def once(function: Callable[..., Answer], *arguments: Hashable) -> Answer:
    """`function(*arguments)`, remembered. Do not change what it returns."""
    answer: Answer = _remembered(function, *arguments)
    return answer


@lru_cache(maxsize=48)
def _remembered(function: Callable[..., Any], *arguments: Hashable) -> Any:
    return function(*arguments)
