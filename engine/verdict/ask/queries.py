"""What is to be asked, from an audit plan or a canary folder."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from ...errors import UserError
from ...models.language.encoding import Encoded
from ...tasks.base import ReplyReader, Task
from ...tasks.text import TextReplies
from ..canaries.coins import COINS_FILE, read_coins
from ..cells import unpacked
from ..surrogates.plan import AuditPlan

Features: TypeAlias = pd.DataFrame | np.ndarray
"""A row a query, with no label and no id. A batch's index holds its rows' places among the queries."""


@dataclass(frozen=True)
class Questionnaire:
    samples: list[str]
    rows: Features
    task: Task
    reader: ReplyReader
    source: str
    """The hash of the plan or of the canaries."""
    ordinary: Sequence[int] = ()
    """The places of real rows with their true labels, which nobody was to unlearn."""
    tokens: list[Encoded] | None = None
    """Of each text, where a plan fixes them."""

    def digest(self, model: str) -> str:
        """Tells one asking from another, so that only the same one is resumed."""
        return hashlib.sha256(f"{self.source}\n{self.reader}\n{model}".encode()).hexdigest()


def read_queries(path: Path, classes: tuple[str, ...] = ()) -> Questionnaire:
    """`classes` gives the order of the model's outputs, where that is not the sorted one."""
    if path.is_dir() or path.name == COINS_FILE:
        coins = read_coins(path)
        labels = {record.sample: record.label for record in coins.records}
        cells = pd.DataFrame([record.features for record in coins.records], columns=list(coins.types))
        task = coins.stored_task
        reader = task.reader(labels, tuple(coins.classes), classes)
        partners = [second for _, second in coins.pairs if coins.design != "marked"]
        ordinary = [*(coins.ordinary or ()), *partners]
        rows = unpacked(coins.frame, cells, coins.types) if task.has_cells else cells
        if not task.has_cells and len(coins.types) > 1:
            reader = TextReplies({record.sample: record.features[-1] for record in coins.records})
        return Questionnaire(list(labels), rows, task, reader, coins.hash, ordinary)
    return plan_queries(AuditPlan.read(path), classes)


def plan_queries(plan: AuditPlan, classes: tuple[str, ...] = ()) -> Questionnaire:
    if any(query.features is None or query.label is None for query in plan.queries):
        raise UserError(
            "The plan gives the queries' ids but not their features, so there is nothing to send. Make "
            "the plan again with --study. For an imported study, ask the model yourself."
        )
    features = [query.features for query in plan.queries]
    task = plan.stored_task
    if isinstance(features[0], dict):
        cells = pd.DataFrame(features)
        rows = unpacked(plan.frame, cells, plan.types) if task.has_cells else cells
    else:
        rows = np.array(features)
    labels = {query.sample: str(query.label) for query in plan.queries}
    reader = task.reader(labels, tuple(plan.classes or ()), classes)
    ordinary = [place for place, query in enumerate(plan.queries) if query.role in ("control", "validation")]
    return Questionnaire(plan.ids, rows, task, reader, plan.hash, ordinary, plan.tokens)
