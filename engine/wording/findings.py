"""What a study of any kind found."""

from ..reading.view import View
from ..store.reader import Results
from . import attribute, convex, surrogates

_FINDINGS = {
    "surrogates": surrogates.findings,
    "convex": convex.findings,
    "twins": convex.findings,
    "attribute": attribute.findings,
}


def findings(results: Results, view: View | None = None) -> list[str]:
    """Plain sentences, the most important first. The view may be open."""
    return _FINDINGS[results.kind.family](results, view or View())
