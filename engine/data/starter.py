"""A commented study file for a user's data, sized to run on a laptop."""

import json
import os
import re
import textwrap
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..study.data import DataSettings, ForgetSettings, names_path
from ..study.training import is_user_code
from .column_types import FEW, distinct_cells, with_dates
from .columns import find_column, is_id_name, matching
from .dataset import Source
from .id_lists import requested_rows
from .messages import NOT_STORED, without_private
from .sources import are_tables, read_source, source_paths
from .splitting import split_rows
from .tables import Table, read_table
from .tabular import read_tables
from .text import AUTHOR

SMALL = 5_000
"""Up to this many samples, a study can afford four times the surrogates and twice the epochs."""
LARGE = 100_000
LARGE_IMAGES = 2_000
_MARKER = re.compile(r"[^\w\s]{1,3}|n|x|nd|nr|n\.a\.?|none|nil|missing|unknown|#\S+[!?]", re.IGNORECASE)
_LEFT_OUT = re.compile(f"(:| from)? {re.escape(NOT_STORED)}")
"""A study file is shared and committed, so its comments quote no cell."""

_TEMPLATE = """\
# A study of {name}. Run it with `unlearn-audit run` and this file's path.
kind = "surrogates"
seed = 0

[data]
{data}
{hints}
{sections}
# How the data was read:
{notes}
"""
_RESEARCH = """\
[model]
{model}

[train]
models = {models}  # more find smaller leaks; raising it later trains only the new ones
epochs = {epochs}
batch_size = {batch_size}
learning_rate = {learning_rate}

[forget]
size = {forget}
select = "random"  # or "class:LABEL", or a file of sample ids, as a deletion request comes

[unlearn]
methods = ["ga"]  # or several, such as ["ga", "salun"]
etas = [0.1, 0.5, 0.9]  # how much of the unlearning each dishonest owner does
epochs = 10
strength = "auto"

[audit]
protocols = ["random", "forget", "target"]  # where the auditor's queries come from
max_budget = {budget}
repeats = 30
"""
_OWNER = """\
[model]
# Your own recipe, as "model.py:function", or one of "logistic", "forest", "boosted" and "mlp".
# The verdict holds only for a deployed model that was trained in this way.
kind = {model}

[train]
models = 256  # each on half of the retained rows, to test everyone's leakage; more find smaller leaks

[verdict]
references = 128  # more models, each on nearly all the rows, that the deployed one is compared with

[forget]
select = {request}  # the deletion request

[unlearn]
methods = ["retrain"]  # or your own way of deleting, as "model.py:function"
etas = [0.75]  # an owner who deleted only this share is to be ruled out, as is one who deleted nothing

[audit]
protocols = ["forget", "random", "target"]  # where the auditor's queries come from
max_budget = {budget}
"""
_LANGUAGE = """\
[model]
kind = "language"
base = {base}  # a Hugging Face name, or a folder such as "./base"

[train]
models = 64  # LoRA adapters; raising it later trains only the new ones
epochs = 4
batch_size = 8
optimizer = "adamw"
learning_rate = 1e-3

[forget]
{forget}

[unlearn]
methods = ["npo", "retrain"]  # also "grad_diff", "ga", "simnpo", "rmu"; each is set against retrain
etas = [0.5]  # how much of the unlearning each dishonest owner does
epochs = 8
batch_size = 16

[audit]
protocols = ["forget", "random", "target"]  # where the auditor's queries come from
max_budget = {budget}
"""
BASE = "HuggingFaceTB/SmolLM2-135M-Instruct"
_GROUP = """
[secrets]
group = {group}  # rows with the same value are in or out of a training set together
"""
_NO_TEST_TABLE = (
    "Without --validation, some of these rows are set aside as if the deployed model had never seen them, "
    "and those people are not tested. Give your test table as --validation FILE."
)
_REMARKS = {
    "source": "paths are relative to this file",
    "label": "the column to predict",
    "label_above": "predict whether it is above this",
    "id": "names each person in the results",
    "drop": "columns that the model does not see",
    "missing": "cells that mean no value",
    "subsample": "remove this to use every sample",
    "validation": "never trained on: the pool of random queries",
}


@dataclass(frozen=True)
class Starter:
    text: str
    notes: tuple[str, ...]
    warnings: tuple[str, ...]


def starter_study(
    data: DataSettings,
    folder: Path,
    request: Path | None = None,
    model: str | None = None,
    group: str | None = None,
) -> Starter:
    """The text of a study file to be kept in `folder`. The data is read in full, so its faults show now.

    With a deletion `request` it is the owner's study: of everyone's leakage, and for a verdict. For texts,
    `model` is the base.
    """
    guesses: list[str] = []
    if any(names_path("data.source", item) for item in data.source):
        paths = source_paths(data)
        if are_tables(paths, data):
            data, guesses = _with_guesses(read_tables(paths, data), data, None if group else request)
    source = read_source(data)
    if group is None and data.author_rows:
        group = AUTHOR
    if group is None and source.people is not None:
        group = data.id
        guesses.append("People have several rows, so each person is one secret: secrets.group.")
    if group is not None:
        group = find_column(() if source.table is None else source.table.columns, group, "--group")
    images = not isinstance(source.inputs, tuple) and source.inputs.ndim == 4
    most = LARGE_IMAGES if images else LARGE
    if request is None and data.subsample is None and len(source.ids) > most:
        data = data.model_copy(update={"subsample": most})
        guesses.append(f"data.subsample = {most} keeps a first run short. Remove it to cover every sample.")
    count = min(len(source.ids), data.subsample or len(source.ids))
    if "validation" not in data.model_fields_set:
        data = data.model_copy(update={"validation": min(2_000, max(1, count // 5))})
    forget = ForgetSettings(size=min(500, max(1, count // 40)))
    requested = None
    if request is not None:
        source, requested = requested_rows(request, data, source, "--forget", group)
        if data.validation_file is None and not data.text_columns:
            source = replace(source, warnings=(*source.warnings, _NO_TEST_TABLE))
    split = split_rows(source, data, forget, 0, requested=requested)
    small = count <= SMALL
    budget = min(30, len(split.validation))
    if data.text_columns:
        listed = request and f"select = {_toml(_relative(str(request), folder, 'forget.select'))}"
        base = model or BASE
        sections = _LANGUAGE.format(
            base=_toml(_relative(base, folder, "model.base") if Path(base).is_dir() else base),
            forget=listed or f"size = {max(forget.size, min(16, count // 8))}",
            budget=budget,
        )
    elif request is None:
        sections = _RESEARCH.format(
            model='kind = "cnn"' if images else 'kind = "mlp"\nhidden = [64]',
            models=32 if images else 512 if small else 128,
            epochs=20 if small and not images else 10,
            batch_size=64 if small else 256,
            learning_rate=0.05 if images else 0.1,
            forget=forget.size,
            budget=budget,
        )
    else:
        kind = model or ("cnn" if images else "mlp")
        sections = _OWNER.format(
            model=_toml(_relative(kind, folder) if is_user_code(kind) else kind),
            request=_toml(_relative(str(request), folder, "forget.select")),
            budget=budget,
        )
    text = _TEMPLATE.format(
        name=_one_line(source.name),
        data=_data_lines(data, folder),
        hints=_hints(source, data),
        sections=sections + (_GROUP.format(group=_toml(group)) if group else ""),
        notes=_comment(
            [
                *(_LEFT_OUT.sub("", note) for note in without_private(source.notes)),
                *(f"Warning: {text}" for text in without_private(source.warnings)),
            ]
        ),
    )
    return Starter(text, (*source.notes, *guesses), source.warnings)


def _data_lines(data: DataSettings, folder: Path) -> str:
    given = data.model_dump(mode="json", exclude_defaults=True) | {"validation": data.validation}
    items = [_relative(item, folder) if names_path("data.source", item) else item for item in data.source]
    if data.validation_file:
        given["validation"] = _relative(str(data.validation_file), folder)
    given = {"source": None} | given | {"source": items[0] if len(items) == 1 else items}
    given["validation"] = given.pop("validation")
    return "\n".join(
        f"{key} = {_toml(value)}" + (f"  # {_REMARKS[key]}" if key in _REMARKS else "")
        for key, value in given.items()
    )


def _hints(source: Source, data: DataSettings) -> str:
    if not isinstance(source.inputs, tuple) or data.text_columns:
        return ""
    codes = [c.name for c in source.inputs if c.kind == "number" and _possible_codes(c.values)]
    hints = [] if data.id else ['id = "…"  # a column that names each row; else its id is its zero-based row']
    hints += [] if data.drop else [f"drop = []  # {_REMARKS['drop']}"]
    if codes and not data.categorical:
        hints.append("These are read as numbers. List those that are really codes for categories:")
        hints.append(f"categorical = {json.dumps(codes[:30], ensure_ascii=False)}")
    return "".join(f"# {_one_line(hint)}\n" for hint in hints)


def _relative(item: str, folder: Path, key: str = "data.source") -> str:
    path = Path(item)
    try:
        path = Path(os.path.relpath(path.parent.resolve() / path.name, folder.resolve()))
    except ValueError:  # On another drive.
        return path.as_posix()
    return path.as_posix() if names_path(key, path.as_posix()) else f"./{path}"


def _toml(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    if isinstance(value, list) and len(text) > 80:
        return "[\n" + "".join(f"    {_toml(item)},\n" for item in value) + "]"
    return text.replace("\x7f", "\\u007f")


def _one_line(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f]", " ", text)


def _comment(lines: list[str]) -> str:
    return "\n".join(
        textwrap.fill(_one_line(line), 110, initial_indent="#   ", subsequent_indent="#     ")
        for line in lines
    )


def _with_guesses(table: Table, data: DataSettings, request: Path | None) -> tuple[DataSettings, list[str]]:
    """`data` with the table's own marks for "missing" and its id column, and a sentence on each guess.

    Only `init` proposes these. A study itself never guesses them.
    """
    settled = {found for name in (*data.drop, *data.categorical) for found in matching(table.columns, name)}
    labels = matching(table.columns, data.label or "label")
    identifier, said = data.id, []
    markers: list[str] = []
    if identifier is None and request is not None and request.is_file():
        shared = [name for name in read_table(request, ["sample", *table.columns]).columns if table.has(name)]
        # A request's `id` may number its own rows, and of several columns none is sure.
        if (
            len(
                named := [
                    name for name in shared if is_id_name(name) and name.casefold() not in ("id", "sample")
                ]
            )
            == 1
        ):
            identifier = str(table.column(named[0]).name)
            said.append(f"The deletion request names people by {identifier!r}, so it is data.id.")
    for name in table.columns:
        if name in settled or (name in labels and data.label_above is None):
            continue
        column = table.column(name)
        if is_id_name(name) and identifier is None and column.is_unique and (column != "").all():
            identifier = name
            said.append(f"{name!r} looks like the rows' ids, so it is data.id.")
        if name in matching(table.columns, identifier or ""):
            continue
        cells = with_dates(distinct_cells(table, name, (*data.missing, *markers)))
        words = cells.values[cells.words].tolist()
        if len(words) == 1 and _MARKER.fullmatch(words[0]) and not np.isnan(cells.numbers).all():
            markers += words
            said.append(f"{words[0]!r} stands among the {cells.kind} of {name!r}, so it is in data.missing.")
    return data.model_copy(update={"id": identifier, "missing": (*data.missing, *markers)}), said


def _possible_codes(values: np.ndarray) -> bool:
    """Whether a column of numbers could as well be codes for categories."""
    distinct = np.unique(values[~np.isnan(values)])
    return 2 < len(distinct) <= FEW and not (distinct % 1).any()
