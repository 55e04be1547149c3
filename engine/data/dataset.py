"""A data set as it was read, as models see it, and its division into the roles of a study."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..arrays import Bools, Ints, Strings
from ..tasks.base import Labels, Supervised, Task
from ..tasks.known import DEFAULT


def number_text(value: float) -> str:
    return f"{value:.15g}"


def written(labels: Labels, classes: Sequence[str]) -> list[str]:
    return [classes[label] if classes else number_text(label) for label in labels.tolist()]


@dataclass(frozen=True)
class Column:
    """One input column of a table, typed but not yet encoded."""

    name: str
    kind: Literal["number", "category", "text"]
    values: NDArray[Any]
    """Numbers with NaN for missing, or indices into `categories`."""
    categories: tuple[str, ...] = ()
    dates: bool = False
    """The numbers are days since 1970."""


@dataclass(frozen=True)
class Source:
    """N samples before anything is fitted to them: see `encoding.encode`."""

    name: str
    inputs: NDArray[Any] | tuple[Column, ...]
    labels: Labels
    classes: tuple[str, ...]
    ids: Strings
    scale: float | None = None
    """What to divide an array by; None to standardise it on the training rows."""
    table: pd.DataFrame | None = None
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()
    """A table's columns that cannot be encoded, such as free text."""
    held_out: Bools | None = None
    """The rows that came from the table in `data.validation`, if it names one."""
    task: Task = DEFAULT
    frame: pd.DataFrame | None = None
    """A table's features as a user's own model takes them, in `fit` and when it is asked."""
    retyped: tuple[str, ...] = ()
    """The columns of `frame` whose own type says more than `inputs` do."""
    people: Strings | None = None
    """Each row's person, where a person can have several rows."""
    unlike_pandas: tuple[str, ...] = ()
    """The columns of `frame` that `pandas.read_csv` reads in another way."""

    def take(self, rows: Ints) -> "Source":
        return replace(
            self,
            inputs=tuple(replace(column, values=column.values[rows]) for column in self.inputs)
            if isinstance(self.inputs, tuple)
            else self.inputs[rows],
            labels=self.labels[rows],
            ids=self.ids[rows],
            held_out=None if self.held_out is None else self.held_out[rows],
            table=None if self.table is None else self.table.iloc[rows].reset_index(drop=True),
            frame=None if self.frame is None else self.frame.iloc[rows].reset_index(drop=True),
            people=None if self.people is None else self.people[rows],
        )


@dataclass(frozen=True)
class Dataset:
    """N samples in the source's order. A model's input is `(features − shift) / scale`.

    Images and bits stay uint8 to save memory; `shift` and `scale` then broadcast against one sample.
    """

    name: str
    features: NDArray[Any]
    """N × D, or N × channels × height × width; float32 or uint8."""
    labels: Labels
    """N indices into `classes` or, if there are none, N numbers."""
    classes: tuple[str, ...]
    ids: Strings
    shift: NDArray[Any] | float = 0.0
    scale: NDArray[Any] | float = 1.0
    table: pd.DataFrame | None = None
    """A table's N rows as the user wrote them, as text."""
    encoded: dict[str, Ints] = field(default_factory=dict)
    """For each of a table's columns, the features made from it."""
    notes: tuple[str, ...] = ()
    """How the source was read, a line for each column."""
    frame: pd.DataFrame | None = None
    """As the source's."""
    unencoded: tuple[str, ...] = ()
    """The columns of `frame` that hold more than the features do."""
    texts: NDArray[np.object_] | None = None
    """For a language model, which has no features: N × 2, each sample's prompt (or "") and its answer."""
    task: Task = DEFAULT

    @property
    def supervised(self) -> Supervised:
        """The task, for a learner that predicts labels."""
        assert isinstance(self.task, Supervised)
        return self.task

    @property
    def outputs(self) -> int:
        return len(self.classes) or 1

    def written_labels(self, rows: Ints) -> list[str]:
        return written(self.labels[rows], self.classes)

    def own_columns(self) -> list[str]:
        """A table's columns but the id, the label and `data.drop`: what a user's own code may read."""
        return list(self.encoded if self.frame is None else self.frame)

    def inputs_alike(self) -> bool:
        """Whether the models are given the same input for nearly every sample."""
        rows = self.features[:: -(-len(self.features) // 1_000)]
        return bool((rows == rows[len(rows) // 2]).reshape(len(rows), -1).all(1).mean() > 0.99)

    def inputs(self, rows: Ints | slice) -> NDArray[Any]:
        """What a model is given for these rows, in float32."""
        return ((self.features[rows].astype("float32") - self.shift) / self.scale).astype(
            "float32", copy=False
        )


@dataclass(frozen=True)
class Split:
    """Disjoint rows of a `Dataset`, by role, each ascending."""

    validation: Ints
    """In no training set; the pool of random queries."""
    forget: Ints
    """D_u: in every training set."""
    retained: Ints
    """Each is in the training sets of some of the surrogates."""
    tuning: Ints
    """In no training set and never queried; early stopping is judged on these. May be empty."""
    copies: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """Near copies of D_u, in no training set: see `copies.with_copies`."""
    people: Strings | None = None
    """The person of each row of `forget`, where a person can have several."""

    def whose(self, rows: Ints) -> Ints:
        """For some rows of D_u, their people, numbered from 0."""
        if self.people is None:
            return np.arange(len(rows))
        return np.asarray(pd.factorize(self.people[np.searchsorted(self.forget, rows)])[0])
