"""The one way in to a design."""

from dataclasses import replace

from ..store.reader import Results
from . import convex, surrogates
from .design import Design, Goal


def design(results: Results, request: Goal) -> Design:
    made = (convex if results.kind.closed_form else surrogates).design(results, request)
    failed = [f"The study failed its health check. {each}" for each in results.record.facts.failed_checks]
    return replace(made, warnings=(*failed, *made.warnings))
