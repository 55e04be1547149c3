"""A study's samples and secrets, and the order in which the surrogates are asked about them."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from ...arrays import Ints, Strings
from ...audit.cube import Probes, SecretKind, choose_tracked
from ...data.messages import NOT_STORED, pack_private, unpack_private, without_private
from ...data.preparation import StudyData, prepare
from ...data.tables import read_table
from ...study.own_data import keeps_labels, keeps_rows
from ...study.surrogates import SurrogateStudy
from ...tasks.base import Labels
from ...workfolder.checkpoints import Arrays


def load_data(study: SurrogateStudy) -> StudyData:
    return prepare(study.data, study.forget, study.secrets, seed=study.seed, share=study.train.share)


@dataclass(frozen=True)
class Samples:
    """All that the audit needs to know of the data, which the work folder keeps. Rows are the data set's."""

    source: str
    ids: Strings
    validation: Ints
    forget: Ints
    retained: Ints
    secret_kind: SecretKind
    secret_ids: Strings
    own_rows: Ints
    """For each secret, the row that a curious auditor would ask about, or −1."""
    train_size: int
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    copies: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    labels: Labels | None = None
    """None in a work folder of the first release."""
    inputs_alike: bool = False
    classes: Strings = field(default_factory=lambda: np.empty(0, str))
    """What `labels` stand for; empty where that was not stored."""
    has_cells: bool = True
    people: Strings | None = None
    """As `Split.people`."""

    @classmethod
    def of(cls, data: StudyData) -> Self:
        split, secrets = data.split, data.membership
        return cls(
            source=data.dataset.name,
            ids=data.dataset.ids,
            validation=split.validation,
            forget=split.forget,
            retained=split.retained,
            secret_kind=secrets.kind,
            secret_ids=secrets.ids,
            own_rows=secrets.own_rows,
            train_size=data.train_size,
            notes=data.notes,
            warnings=data.warnings,
            copies=split.copies,
            people=split.people,
            labels=data.dataset.labels,
            inputs_alike=data.dataset.inputs_alike(),
            classes=np.array(data.dataset.classes, str),
        )

    def person_of(self) -> dict[str, str]:
        people = [] if self.people is None else self.people.tolist()
        return dict(zip(self.ids[self.forget].tolist(), people, strict=False))

    def fit_to_store(self, study: SurrogateStudy) -> Self:
        """Without the cells that `store.previews` leaves out."""
        if keeps_rows(study):
            return self
        ids = self.secret_ids
        return replace(
            self,
            secret_ids=ids if self.secret_kind == "sample" else np.full(len(ids), NOT_STORED),
            notes=without_private(self.notes),
            warnings=without_private(self.warnings),
            classes=self.classes if keeps_labels(study) else np.empty(0, str),
            labels=_blurred(self.labels) if self.has_numbers and not keeps_labels(study) else self.labels,
            has_cells=False,
        )

    @property
    def has_numbers(self) -> bool:
        """For its labels."""
        return self.labels is not None and self.labels.dtype.kind == "f"

    def packed(self) -> Arrays:
        values = vars(self) | {"private": pack_private(self.warnings + self.notes)}
        return {name: np.asarray(value) for name, value in values.items() if value is not None}

    @classmethod
    def unpacked(cls, arrays: Arrays) -> Self:
        values: dict[str, Any] = {
            name: array if array.ndim else array.item() for name, array in arrays.items()
        }
        values |= unpack_private(values["warnings"], values["notes"], values.pop("private", None))
        return cls(**values)


def _blurred(labels: Any) -> Labels:
    """Only whether each is above the mean, as its side's mean. That is enough for the health check."""
    upper = labels > labels.mean()
    return np.where(upper, labels[upper].mean(), labels[~upper].mean())


@dataclass(frozen=True)
class ProbeOrder:
    """Validation, forget, copied, tracked and listed samples, which all endpoints answer; then the rest."""

    rows: Ints
    prefix: int
    tracked: Ints
    """Indices of secrets."""

    @cached_property
    def key(self) -> str:
        return hashlib.sha256(np.append(self.rows, self.prefix).astype("<i8").tobytes()).hexdigest()

    def shortened(self) -> "ProbeOrder":
        """Only the probes that all endpoints answer."""
        return replace(self, rows=self.rows[: self.prefix])

    def probes(self, samples: Samples) -> Probes:
        counts = [len(samples.validation), len(samples.forget), len(samples.copies)]
        roles = np.repeat(
            ["validation", "forget", "copy", "retained"], [*counts, len(self.rows) - sum(counts)]
        )
        return Probes(samples.ids[self.rows], roles)

    def own_probes(self, samples: Samples) -> Ints:
        """For each secret its own sample's place among the probes, or −1."""
        # The extra last entry is what the row −1 finds.
        places = np.full(len(samples.ids) + 1, -1)
        places[self.rows] = np.arange(len(self.rows))
        return places[samples.own_rows]


def order_probes(samples: Samples, study: SurrogateStudy) -> ProbeOrder:
    tracked = choose_tracked(len(samples.secret_ids), study.audit.tracked, study.seed)
    listed = np.sort(_listed_rows(samples, study.audit.queries))
    first = _distinct(
        np.concatenate(
            [samples.validation, samples.forget, samples.copies, samples.own_rows[tracked], listed]
        )
    )
    return ProbeOrder(_distinct(np.concatenate([first, samples.own_rows])), len(first), tracked)


def _distinct(rows: Ints) -> Ints:
    rows = rows[rows >= 0]
    return rows[np.sort(np.unique(rows, return_index=True)[1])]


def _listed_rows(samples: Samples, queries: str | None) -> Ints:
    if queries is None:
        return np.empty(0, np.int64)
    known = np.concatenate([samples.validation, samples.forget, samples.copies, samples.retained])
    table = read_table(Path(queries), expect=("sample",))
    rows: Ints = known[
        table.positions("sample", samples.ids[known], what="a sample of this study", repeats=True)
    ]
    return rows
