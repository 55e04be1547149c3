"""Building, fitting and asking one estimator, with the user's mistakes named."""

import random
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from ...arrays import Floats, Ints
from ...data.dataset import Dataset
from ...data.typed_table import typed_table, written_classes
from ...errors import UserError, abridge
from ...seeds import generator
from ...study.paths import short_name
from ...study.surrogates import SurrogateStudy
from ...user_code.failures import blaming
from ..user_code.calling import MODEL_OFFER, UserFunction, kind_of, model_arguments

BUILT_IN: dict[str, Callable[[int], Any]] = {
    "logistic": lambda _seed: LogisticRegression(max_iter=1000),
    "forest": lambda seed: RandomForestClassifier(random_state=seed),
    # Its early stopping would hold a tenth of the members out of training, from 10,000 rows on.
    "boosted": lambda seed: HistGradientBoostingClassifier(early_stopping=False, random_state=seed),
}
_ROUNDING = 0.02
"""How far a row of probabilities may be from summing to 1."""


@dataclass(frozen=True)
class Recipe:
    kind: str
    """A built-in name, or `file.py:function`."""
    dataset: Dataset
    labels_as_written: bool
    """Classes that `data.label_above` made have no written form, and are 0 and 1."""

    @classmethod
    def of(cls, study: SurrogateStudy, dataset: Dataset) -> Self:
        return cls(study.model.kind, dataset, study.data.label_above is None)

    @cached_property
    def table(self) -> pd.DataFrame | None:
        return None if self.kind in BUILT_IN else typed_table(self.dataset)

    @cached_property
    def classes(self) -> NDArray[Any]:
        return (
            written_classes(self.dataset) if self.labels_as_written else np.arange(len(self.dataset.classes))
        )

    def build(self, seed: int) -> Any:
        if self.kind in BUILT_IN:
            return BUILT_IN[self.kind](seed % 2**31)
        function = UserFunction.of(self.kind, {**MODEL_OFFER, "seed": ("random_state",)})
        shape, classes = self.dataset.features.shape[1:], len(self.dataset.classes)
        arguments = {**model_arguments(shape, classes), "seed": seed % 2**31}
        with blaming(self.kind, lambda: function.called_with(arguments)):
            return function(arguments)

    def inputs(self, rows: Ints) -> pd.DataFrame | Floats:
        """A user's estimator gets a table's own columns; else each sample is a row of encoded numbers."""
        if self.table is None:
            return encoded(self.dataset, rows)
        return self.table.iloc[rows].reset_index(drop=True)

    def labels(self, rows: Ints) -> NDArray[Any]:
        return self.classes[self.dataset.labels[rows]]

    def fit(self, rows: Ints, seed: int) -> Any:
        # Shuffled, or D_u would be the last rows of every training set, which some estimators hold out.
        rows = generator(seed, "order").permutation(rows)
        one_class = not np.ptp(self.dataset.labels[rows])
        with seeded(seed):
            estimator = DummyClassifier() if one_class else self.build(seed)
            with blaming(self.kind, lambda: f"in `fit` on {len(rows):,} rows"):
                estimator.fit(self.inputs(rows), self.labels(rows))
        return estimator

    def probabilities(self, estimator: Any, rows: Ints) -> Floats:
        """A column for each class of the data, with 0 for one that the estimator never saw."""
        name = f"The estimator of {short_name(self.kind)}"
        with blaming(self.kind, lambda: f"in `predict_proba` on {len(rows):,} rows"):
            given = np.asarray(estimator.predict_proba(self.inputs(rows)), np.float64)
        if not hasattr(estimator, "classes_"):
            raise UserError(
                f"{name} has no `classes_`. Set it in `fit`, to the labels in the order of the columns of "
                "`predict_proba`, such as np.unique(y)."
            )
        classes = np.ravel(estimator.classes_).tolist()
        known = {label: place for place, label in enumerate(self.classes.tolist())}
        if len(set(classes)) < len(classes) or not known.keys() >= set(classes):
            raise UserError(
                f"{name} has the `classes_` {abridge(map(repr, classes))}, but was given the labels "
                f"{abridge(map(repr, known))}. List each label once, as it is in y."
            )
        if given.shape != (len(rows), len(classes)):
            raise UserError(
                f"{name} answers {len(rows):,} rows with shape {given.shape}. `predict_proba` should give "
                f"({len(rows)}, {len(classes)}): a column for each of its `classes_`."
            )
        if not (given.min() >= 0 and np.abs(given.sum(axis=1) - 1).max() <= _ROUNDING):
            raise UserError(
                f"{name} answers with numbers that are no probabilities. Each row of `predict_proba` should "
                "sum to 1, with nothing negative or NaN; put logits through a softmax."
            )
        full = np.zeros((len(rows), len(known)))
        full[:, [known[label] for label in classes]] = given
        return full


def encoded(dataset: Dataset, rows: Ints) -> Floats:
    return dataset.inputs(rows).reshape(len(rows), -1)


def require_estimator(name: str, found: object) -> None:
    """`found` is what `file.py:function` returned."""
    if not hasattr(found, "fit"):
        raise UserError(
            f"{short_name(name)} returned {kind_of(found)}. Return a torch.nn.Module, or an estimator with "
            "`fit` and `predict_proba`."
        )
    if not hasattr(found, "predict_proba"):
        raise UserError(
            f"{short_name(name)} returned {kind_of(found)}, which has no `predict_proba`. The audit needs "
            "class probabilities. Add that method, or wrap it in scikit-learn's CalibratedClassifierCV."
        )


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """The global generators that a user's code may draw from; then as before."""
    with ExitStack() as restore:
        restore.callback(random.setstate, random.getstate())
        restore.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        random.seed(seed)
        np.random.seed(seed % 2**32)  # noqa: NPY002
        if torch := sys.modules.get("torch"):
            restore.enter_context(torch.random.fork_rng(devices=[]))
            torch.manual_seed(seed)
        yield
