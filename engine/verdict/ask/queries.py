"""What is to be asked, from an audit plan or a canary folder."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd

from ...arrays import Floats
from ...errors import UserError
from ..canaries.coins import SECRET_FILE, read_coins
from ..cells import typed
from ..surrogates.plan import AuditPlan
from .classes import ClassReplies
from .likelihoods import LikelihoodReplies

Rows: TypeAlias = pd.DataFrame | np.ndarray
"""Features alone, a row a query: never a label or an id."""


class ReplyReader(Protocol):
    """Turns what a model says into responses. There is one for each kind of response."""

    @property
    def column(self) -> str:
        """The responses file's column."""

    def checked(self, replies: list[Any], samples: list[str]) -> list[Any]:
        """One batch's replies as plain JSON values, or a `UserError` that names a wrong one."""

    def responses(self, replies: list[Any], samples: list[str]) -> tuple[Floats, str]:
        """The responses from all the checked replies, and a sentence on how they were read."""

    def check_meaning(self, replies: list[Any], samples: list[str]) -> None:
        """Refuse replies about ordinary rows that plainly mean something else than they are read as."""


@dataclass(frozen=True)
class Questionnaire:
    samples: list[str]
    rows: Rows
    reader: ReplyReader
    source: str
    """The hash of the plan or of the canaries."""
    ordinary: Sequence[int] = ()
    """The places of real rows with their true labels, which nobody was to unlearn."""

    def digest(self, model: str) -> str:
        """Tells one asking from another, so that only the same one is resumed."""
        return hashlib.sha256(f"{self.source}\n{self.reader}\n{model}".encode()).hexdigest()


def read_queries(path: Path, classes: tuple[str, ...] = ()) -> Questionnaire:
    """`classes` gives the order of the model's outputs, where that is not the sorted one."""
    if path.is_dir() or path.name == SECRET_FILE:
        coins = read_coins(path)
        labels = {record.sample: record.label for record in coins.records}
        cells = pd.DataFrame([record.features for record in coins.records], columns=list(coins.types))
        if coins.response == "log_likelihood":
            return Questionnaire(list(labels), cells, LikelihoodReplies(), coins.hash)
        reader = ClassReplies.of(labels, tuple(coins.classes), classes)
        partners = [second for _, second in coins.pairs if coins.design != "marked"]
        ordinary = [*(coins.ordinary or ()), *partners]
        return Questionnaire(list(labels), typed(cells, coins.types), reader, coins.hash, ordinary)
    return plan_queries(AuditPlan.read(path), classes)


def plan_queries(plan: AuditPlan, classes: tuple[str, ...] = ()) -> Questionnaire:
    if any(query.features is None or query.label is None for query in plan.queries):
        raise UserError(
            "The plan gives the queries' ids but not their features, so there is nothing to send. Make "
            "the plan again with --study. For an imported study, ask the model yourself."
        )
    features = [query.features for query in plan.queries]
    if plan.response == "log_likelihood":
        return Questionnaire(plan.ids, pd.DataFrame(features), LikelihoodReplies(), plan.hash)
    rows = typed(pd.DataFrame(features), plan.types) if isinstance(features[0], dict) else np.array(features)
    labels = {query.sample: str(query.label) for query in plan.queries}
    reader = ClassReplies.of(labels, tuple(plan.classes or ()), classes)
    ordinary = [place for place, query in enumerate(plan.queries) if query.role in ("control", "validation")]
    return Questionnaire(plan.ids, rows, reader, plan.hash, ordinary)
