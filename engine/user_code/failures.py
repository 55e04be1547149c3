"""A failure in a user's code, told with their traceback alone."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import UserError
from ..study.paths import short_name

PACKAGE = "_unlearn_audit_user"
"""How the name of every module of a user's begins."""
_ENGINE = Path(__file__).parents[1]


@contextmanager
def blaming(name: str, doing: Callable[[], str]) -> Iterator[None]:
    """Turn whatever the code of `file.py:function` raises into a `UserError`, but for a lack of memory."""
    try:
        yield
    except UserError:
        raise
    except (Exception, SystemExit) as error:
        if out_of_memory(error):
            raise
        raise UserError(f"{short_name(name)} failed {doing()}.\n\n{_users_traceback(error)}") from error


def out_of_memory(error: BaseException) -> bool:
    """torch's own error is known by its name, so that this needs no torch."""
    on_gpu = type(error).__name__ == "OutOfMemoryError"
    return on_gpu or isinstance(error, MemoryError) or "DefaultCPUAllocator" in str(error)


def _users_traceback(error: BaseException) -> str:
    report = traceback.TracebackException.from_exception(error)
    modules = [frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__)]
    first = next((place for place, module in enumerate(modules) if module.startswith(PACKAGE)), len(modules))
    del report.stack[:first]
    _drop_ours(report)
    text = "".join(report.format()).rstrip()
    if isinstance(error, SystemExit):
        text += (
            '\n\nKeep a script\'s own work, such as reading arguments, under `if __name__ == "__main__":`.'
        )
    return text


def _drop_ours(report: traceback.TracebackException | None) -> None:
    if report is not None:
        report.stack[:] = [frame for frame in report.stack if not _is_ours(frame.filename)]
        _drop_ours(report.__cause__)
        _drop_ours(report.__context__)


def _is_ours(file: str) -> bool:
    importing = file.startswith("<frozen importlib") or Path(file).parent.name == "importlib"
    return importing or Path(file).is_relative_to(_ENGINE)
