"""The settings that need classes, which not every task has."""

from ..errors import UserError
from ..tasks.base import Task
from .data import DataSettings
from .section import Section

_NEED_CLASSES = (
    "data.label_above", "train.target_accuracy", "audit.response", "defence.decimals", "defence.labels_only"
)  # fmt: skip


def check_task(task: Task, study: Section) -> None:
    for key in () if task.has_classes else _NEED_CLASSES:
        section, name = key.split(".")
        if hasattr(study, section) and getattr(study, section).is_chosen(name):
            raise UserError(
                f"{key} does not apply to {task.name}: it needs classes, and a response is "
                f"{task.response_is}. Remove it."
            )


def require_classes(data: DataSettings, what: str) -> None:
    if data.task is not None and not data.named_task.has_classes:
        raise UserError(f"{what} needs a classifier, and data.task is {data.task!r}. Remove that key.")
