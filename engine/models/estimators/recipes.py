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

from ...arrays import Floats, Ints
from ...data.dataset import Dataset
from ...data.typed_table import written_classes
from ...errors import UserError
from ...seeds import generator
from ...study.paths import short_name
from ...study.surrogates import SurrogateStudy
from ...tasks.base import Supervised
from ...user_code.failures import blaming
from ..user_code.calling import MODEL_OFFER, UserFunction, kind_of, model_arguments

BUILT_IN: dict[str, Callable[[Supervised, int], Any]] = {
    "linear": lambda task, _seed: task.estimator("linear")(max_iter=1000),
    "forest": lambda task, seed: task.estimator("forest")(random_state=seed),
    # Its early stopping would hold a tenth of the members out of training, from 10,000 rows on.
    "boosted": lambda task, seed: task.estimator("boosted")(early_stopping=False, random_state=seed),
}
BUILT_IN["logistic"] = BUILT_IN["linear"]


_LACKS_A_CLASS = (
    "These rows lack one of the classes, as a part of the data can where a class is rare. If the estimator "
    "needs them all, merge the rare classes or leave their rows out."
)


class Renumbered:
    """For a training set that lacks a class: XGBoost takes only the labels 0, 1, 2, … with no gap."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, inputs: Any, labels: NDArray[Any]) -> Self:
        self.classes_, numbers = np.unique(labels, return_inverse=True)
        self.estimator.fit(inputs, numbers)
        return self

    def predict_proba(self, inputs: Any) -> Any:
        return self.estimator.predict_proba(inputs)


@dataclass(frozen=True)
class Recipe:
    kind: str
    """A built-in name, or `file.py:function`."""
    dataset: Dataset
    labels_as_written: bool
    """Classes that `data.label_above` made have no written form, and are 0 and 1."""
    given: Callable[..., Any] | None = None
    """The function that `kind` names, if it came from Python."""

    @classmethod
    def of(cls, study: SurrogateStudy, dataset: Dataset) -> Self:
        return cls(study.model.kind, dataset, study.data.label_above is None)

    @cached_property
    def table(self) -> pd.DataFrame | None:
        return None if self.kind in BUILT_IN else self.dataset.frame

    @cached_property
    def classes(self) -> NDArray[Any]:
        return (
            written_classes(self.dataset) if self.labels_as_written else np.arange(len(self.dataset.classes))
        )

    @property
    def function(self) -> UserFunction:
        return UserFunction.of(self.kind, {**MODEL_OFFER, "seed": ("random_state",)}, self.given)

    def build(self, seed: int | None) -> Any:
        """Without a seed, the function's own default stands."""
        if self.kind in BUILT_IN:
            return BUILT_IN[self.kind](self.dataset.supervised, seed or 0)
        function, shape, classes = self.function, self.dataset.features.shape[1:], self.dataset.outputs
        arguments = model_arguments(shape, classes) | ({} if seed is None else {"seed": seed})
        with blaming(self.kind, lambda: function.called_with(arguments)):
            return function(arguments)

    def require_another(self, built: object) -> None:
        if built is self.build(1):
            raise UserError(f"{short_name(self.kind)} returns the same object at each call. Build it inside.")

    def inputs(self, rows: Ints) -> pd.DataFrame | Floats:
        """A user's estimator gets a table's own columns; else each sample is a row of encoded numbers."""
        if self.table is None:
            return encoded(self.dataset, rows)
        return self.table.iloc[rows].reset_index(drop=True)

    def labels(self, rows: Ints) -> NDArray[Any]:
        labels = self.dataset.labels[rows]
        return self.classes[labels] if self.dataset.classes else labels

    def fit(self, rows: Ints, seed: int) -> Any:
        # Shuffled, or D_u would be the last rows of every training set, which some estimators hold out.
        with seeded(seed):
            return self.fit_in_order(generator(seed, "order").permutation(rows), seed % 2**31)

    def fit_in_order(self, rows: Ints, seed: int | None) -> Any:
        constant = not np.ptp(self.dataset.labels[rows])
        estimator = self.dataset.supervised.estimator("constant")() if constant else self.build(seed)
        try:
            with blaming(self.kind, lambda: f"in `fit` on {len(rows):,} rows"):
                estimator.fit(self.inputs(rows), self.labels(rows))
        except UserError as error:
            if len(np.unique(self.dataset.labels[rows])) >= len(self.dataset.classes):
                raise
            try:
                return Renumbered(self.build(seed)).fit(self.inputs(rows), self.labels(rows))
            except Exception:
                raise UserError(f"{error}\n\n{_LACKS_A_CLASS}") from error.__cause__
        return estimator

    def predict(self, estimator: Any, rows: Ints) -> Floats:
        task, name = self.dataset.supervised, f"The estimator of {short_name(self.kind)}"
        with blaming(self.kind, lambda: f"in `{task.predicts_by}` on {len(rows):,} rows"):
            given = np.asarray(getattr(estimator, task.predicts_by)(self.inputs(rows)), np.float64)
        return task.predictions(given, len(rows), estimator, self.classes.tolist(), name)


def encoded(dataset: Dataset, rows: Ints) -> Floats:
    return dataset.inputs(rows).reshape(len(rows), -1)


def require_estimator(name: str, found: object, task: Supervised) -> None:
    """`found` is what `file.py:function` returned."""
    if not hasattr(found, "fit"):
        raise UserError(
            f"{short_name(name)} returned {kind_of(found)}. Return a torch.nn.Module, or an estimator with "
            f"`fit` and `{task.predicts_by}`."
        )
    if problem := task.unfit(found):
        raise UserError(f"{short_name(name)} returned {kind_of(found)}, which {problem}")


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
