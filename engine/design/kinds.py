"""The one way in to a design."""

from ..store.reader import Results
from . import convex, surrogates
from .design import Design, Request


def design(results: Results, request: Request) -> Design:
    return (convex if results.kind.closed_form else surrogates).design(results, request)
