"""Measure how accurate an audit of machine unlearning is, what it leaks, and about whom.

`run` a study or `audit` your own arrays, or `open` a finished one; each gives a `Study`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from engine.api import (
        Study,
        UserError,
        ask,
        audit,
        canary_new,
        canary_verdict,
        check,
        checks,
        compare,
        figures,
        open,
        run,
        studies,
        to_latex,
    )

__version__ = "0.1.0"
__all__ = [
    "Study",
    "UserError",
    "ask",
    "audit",
    "canary_new",
    "canary_verdict",
    "check",
    "checks",
    "compare",
    "figures",
    "open",
    "run",
    "studies",
    "to_latex",
]


def __getattr__(name: str) -> Any:
    # On first use, so that the command line starts quickly; and under a private name, so that the
    # caller's own `engine` module stays theirs.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("._source.engine.api", __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
