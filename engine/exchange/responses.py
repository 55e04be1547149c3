"""The task of an import, and its arrays as that task's responses."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import UserError
from ..tasks.base import Task
from ..tasks.imports import RESPONSE_AXES, ImportedArrays
from ..tasks.known import stored_task, task_named

_LISTS = ("eta", "sample_id", "role", "label", "secret_id")


def as_responses(imported: ImportedArrays, kind: str | None, name: str | None = None) -> ImportedArrays:
    """`kind` and the task's `name` are the user's word. Wrong shapes are left for `evidence_from`."""
    arrays = {key: _squeezed(key, each) for key, each in imported.arrays.items()}
    if name is not None and (own := str(arrays.setdefault("task", np.asarray(name)))) != name:
        raise UserError(f"--task is {name}, but the file's task is {own[:40]!r}. Leave out --task.")
    task, imported = task_of(arrays), replace(imported, arrays=arrays)
    if "task_fields" in arrays and kind is None:
        return imported
    task, imported = task.imported(imported, kind or imported.kind)
    return replace(imported, arrays=imported.arrays | (task_arrays(task) if "task" in arrays else {}))


def task_arrays(task: Task) -> dict[str, NDArray[Any]]:
    """Beside `task_fields`, the arrays hold responses already."""
    fields = task.stored()
    return {"task": np.asarray(fields.pop("name")), "task_fields": np.asarray(json.dumps(fields))}


def task_of(arrays: Mapping[str, NDArray[Any]]) -> Task:
    task = task_named(str(arrays["task"]) if "task" in arrays else None)
    try:
        return stored_task(json.loads(str(arrays.get("task_fields", "{}"))) | {"name": task.name})
    except (ValueError, TypeError) as error:
        raise UserError("The array 'task_fields' is not as `export` wrote it. Remove it.") from error


def _squeezed(name: str, array: NDArray[Any]) -> NDArray[Any]:
    """Lists that came as one column or one row, one-hot labels, and a last axis of one output."""
    if name in _LISTS and array.ndim == 2 and 1 in array.shape:
        return array.ravel()
    if name == "label" and array.ndim == 2 and array.dtype.kind in "biuf" and np.isin(array, (0, 1)).all():
        return array.argmax(1) if (array.sum(1) == 1).all() else array
    return array[..., 0] if name in RESPONSE_AXES and array.shape[RESPONSE_AXES[name] :] == (1,) else array
