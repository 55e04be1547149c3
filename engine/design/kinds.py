"""The one way in to a design."""

from ..store.reader import Results
from .design import Design, Request


def design(results: Results, request: Request) -> Design:
    if results.record.kind == "convex":
        from . import convex

        return convex.design(results, request)
    from . import surrogates

    return surrogates.design(results, request)
