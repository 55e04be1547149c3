"""Changing one of torch's global flags for a while."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def flag(backend: object, name: str, value: object) -> Iterator[None]:
    """`cudnn.flags` reads all the old precision flags, which raises once a caller has set a new one."""
    before = getattr(backend, name)
    setattr(backend, name, value)
    try:
        yield
    finally:
        setattr(backend, name, before)
