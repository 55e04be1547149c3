"""The report's tables as rows of text, and what it takes to repeat its study."""

import json
import shlex
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from ..assessment.attribute import leading
from ..data.messages import NOT_STORED, without_private_settings
from ..levels import LEVEL
from ..reading.content import load_previews
from ..reading.description import model_utilities
from ..reading.samples import steadiest
from ..reading.selection import labels, ranked
from ..reading.tradeoff import pareto
from ..reading.view import View, choices
from ..store.attributes import attribute_table
from ..store.kinds import KINDS
from ..store.reader import Results
from ..store.record import StudyRecord
from ..study.assignments import assignments
from ..study.own_data import is_public
from ..wording.terms import attack_name, figure, term

_AUDITS = (
    "method", "eta", "protocol", "budget", "error", "advantage", "advantage_low", "advantage_high",
    "auditor",
)  # fmt: skip
_SECRETS = (
    "sample", "label", "advantage", "advantage_low", "advantage_high", "q_value", "advantage_steady",
    "decoys", "bound",
)  # fmt: skip
_ATTACKS = ("attack", "ppv", "ppv_sd", "base_rate", "advantage", "advantage_low", "advantage_high")
_MOST_CELLS = 40
_OF_CLASSES = [("audit", "response"), ("defence", "labels_only")]
_OF_CELLS = [("model", "hidden"), ("model", "activation"), ("data", "image_size"), ("forget", "copy_change")]
"""Keys that a task without classes, or without cells, never reads."""


@dataclass(frozen=True)
class Recipe:
    command: str
    study_file: str | None
    """The text of study.toml, where the command needs one."""
    files: dict[str, str]
    """The SHA-256 of each of the user's files that the study read."""


@dataclass(frozen=True)
class Content:
    image: str | None
    """A data: address."""
    cells: list[tuple[str, str]]
    more: int
    """Cells that were left out."""


@dataclass(frozen=True)
class Table:
    title: str
    headings: list[str]
    numeric: list[bool]
    rows: list[list[str]]
    meanings: dict[str, str]
    contents: list[Content] | None = None


def data_address(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{b64encode(content).decode()}"


def most_exposed(results: Results, view: View, count: int) -> Table:
    rows = ranked(results, view, steadiest(results)).dropna(subset="advantage").head(count)
    named = results.kind.exact or (rows["q_value"] < LEVEL).any()
    title = "The most exposed" if named else "The highest scores, all of which chance can explain"
    labelled = labels(results, view)
    table = _table(title, rows, [name for name in _SECRETS if labelled or name != "label"])
    contents = [
        _content(preview) for preview in load_previews(results, rows["sample"].tolist()).to_dict("records")
    ]
    shown = any(each.image or each.cells for each in contents)
    return replace(table, contents=contents) if shown else table


def details(results: Results, view: View | None) -> list[Table]:
    """Every audit at its largest budget, or every attack; and the models' utility."""
    if view is None:
        rows = attribute_table(results, "ppv", leading(results).without("attack"))
        rows = rows.assign(attack=rows["attack"].map(attack_name)).sort_values("ppv", ascending=False)
        return [
            _table("Every attack", rows, _ATTACKS, {"advantage": "Here, the PPV less the best imputer's."})
        ]
    rows = pareto(results, View(sigma=view.sigma))
    largest = {
        each: choices(results, View(protocol=each))["budget"][-1] for each in rows["protocol"].unique()
    }
    rows = rows[rows["budget"] == rows["protocol"].map(largest)]
    exact = results.kind.exact
    tables = [
        _table("Every audit, at its largest budget", rows, [*_AUDITS[:6], "bound"] if exact else _AUDITS)
    ]
    if len(models := model_utilities(results)):
        tables.append(_table("The models before and after unlearning", models, list(models)))
    return tables


def _table(
    title: str, rows: pd.DataFrame, columns: Sequence[str], meanings: dict[str, str] | None = None
) -> Table:
    rows = rows[[name for name in columns if name in rows and rows[name].notna().any()]]
    return Table(
        title,
        [term(name).title for name in rows],
        [pd.api.types.is_numeric_dtype(rows[name]) for name in rows],
        [[_cell(name, value) for name, value in row.items()] for row in rows.to_dict("records")],
        {
            term(name).title: meaning
            for name in rows
            if (meaning := (meanings or {}).get(name, term(name).meaning))
        },
    )


def _cell(column: str, value: object) -> str:
    if pd.isna(value):
        return "–"
    if not isinstance(value, float):
        return str(value)
    return f"{value:.3g}" if column in ("eta", "strength") else figure(value)


def _content(preview: dict[str, Any]) -> Content:
    if preview["image"] is not None:
        return Content(data_address("image/png", preview["image"]), [], 0)
    cells = [(str(name), str(value)) for name, value in json.loads(preview["row"] or "{}").items()]
    return Content(None, cells[:_MOST_CELLS], max(0, len(cells) - _MOST_CELLS))


def recipe(record: StudyRecord, content: bool = True) -> Recipe:
    """Without `content`, no setting quotes a cell of the user's data or names a sample."""
    settings, files = record.settings.given, record.settings.files
    if not content and not is_public(settings):
        settings = without_private_settings(settings)
    if not content and settings.get("twins", {}).get("samples"):
        settings["twins"] = settings["twins"] | {"samples": [NOT_STORED]}
    if is_public(settings) and record.settings.previews:
        # Or whoever reuses the file for their own data would store its rows.
        settings["store"] = settings.get("store", {}) | {"previews": None}
    task = record.task
    for section, key in _OF_CLASSES * (not task.has_classes) + _OF_CELLS * (not task.has_cells):
        settings[section] = {name: value for name, value in settings.get(section, {}).items() if name != key}
    if KINDS[record.kind].trains:
        lines = "".join(f"{key} = {value}\n" for key, value in assignments(settings))
        return Recipe("unlearn-audit run study.toml", lines, files)
    words = ["unlearn-audit", "import", record.source]
    options = [
        shlex.join(["--set", f"{key}={value}"])
        for key, value in assignments(settings)
        if key not in ("kind", "fingerprint")
    ]
    return Recipe(" \\\n  ".join([shlex.join(words), *options]), None, files)
