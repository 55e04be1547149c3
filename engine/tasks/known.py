"""The tasks that there are, and which of them a file has."""

from collections.abc import Mapping
from typing import Any

from ..errors import UserError, suggest
from .base import Task, Utility
from .classification.task import Classification
from .regression import Regression
from .text import Text

TASKS: dict[str, type[Task]] = {each.name: each for each in (Classification, Regression, Text)}
DEFAULT = Classification()


def task_named(name: str | None, texts: bool = False) -> Task:
    """As the user names it. `texts` says that they gave columns of text, and no label, to learn."""
    if name is not None and name not in TASKS:
        raise UserError(f"There is no task {name!r}. {suggest(name, TASKS)}")
    task = TASKS[name]() if name else Text() if texts else DEFAULT
    if texts and task.has_cells:
        raise UserError(f"The task {name} predicts a label, and does not learn texts. Leave out one of them.")
    return task


def stored_task(stored: Mapping[str, Any] | None, earlier: Mapping[str, Any] | str | None = None) -> Task:
    """From `Task.stored`; or, for a file from before there were tasks, from what it called its responses."""
    if stored is None:
        scale: Mapping[str, Any] = earlier if isinstance(earlier, Mapping) else {"name": earlier}
        return (Text if scale["name"] in Text.scales else Classification)(limit=scale.get("limit"))
    if stored["name"] not in TASKS:
        raise UserError(f"This file has the task {stored['name']!r}, which needs a later release. Upgrade.")
    return TASKS[stored["name"]](**{key: value for key, value in stored.items() if key != "name"})


def scales() -> tuple[str, ...]:
    return tuple(
        dict.fromkeys(scale for task in TASKS.values() for scale in (*task.scales, *task.canary_scales))
    )


def utilities() -> tuple[Utility, ...]:
    return tuple(dict.fromkeys(task.utility for task in TASKS.values()))
