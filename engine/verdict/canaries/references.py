"""Simple models of a table, which predict how an owner's model scores a record whatever the coins.

The owner's encoding is unknown, so there is a linear model for each likely one, and a forest.
"""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import OneHotEncoder

from ...arrays import Floats, Ints
from ...tasks.base import Labels, Supervised
from .candidates import CanaryOptions, Forecast
from .statistics import gaps, pairs_to_clear, pairs_to_detect

FEW_VALUES = 20
"""Numbers with at most this many values may be codes for categories."""
MOST_CATEGORIES = 300
FOLDS = 3


class References:
    def __init__(
        self, features: pd.DataFrame, labels: Labels, task: Supervised, real: int, random: np.random.Generator
    ) -> None:
        """The first `real` rows are real records, and any others are made up."""
        self._labels, self._task, self._real, self._random = labels, task, real, random
        self._outputs = int(labels.max()) + 1 if task.has_classes else 0
        self._seed = int(random.integers(2**31))
        numbers = features.apply(as_numbers)
        numeric, values = numbers.notna().mean() > 0.1, features.nunique()
        standard = ((numbers - numbers[:real].mean()) / numbers[:real].std()).clip(-20, 20).fillna(0)

        def encoded(as_number: pd.Series, as_category: pd.Series) -> sparse.csr_array:
            parts = [sparse.csr_array(standard.loc[:, as_number].to_numpy(float))]
            if as_category.any():
                encoder = OneHotEncoder(max_categories=MOST_CATEGORIES)
                parts.append(encoder.fit_transform(features.loc[:, as_category].apply(_codes)))
            return sparse.csr_array(sparse.hstack(parts))

        measured = numeric & (values > FEW_VALUES)
        self._usual = encoded(measured, ~measured)
        self._wide = encoded(measured, ~numeric | (values <= MOST_CATEGORIES))
        self._narrow = encoded(numeric, ~numeric)
        self._ordinal = standard.where(
            np.broadcast_to(numeric, standard.shape), features.apply(_codes)
        ).to_numpy(float)
        self.unseen = self._unseen(self._linear(), self._usual)
        """Each row's score under a model that did not train on it."""

    def scores(self, rows: Ints) -> Floats:
        """A column a reference, for the paired `rows`.

        Half of them will be enrolled. Models that train on all at half weight predict what that does to both
        records of a pair, which for a linear owner is most of the noise.
        """
        weights = (np.arange(len(self._labels)) < self._real).astype(float)
        weights[rows] = 0.5
        columns = [self.unseen[rows], self._fit(self._linear(), self._usual, weights, rows)]
        columns.append(self._unseen(self._forest(), self._ordinal)[rows])
        for inputs in (self._wide, self._narrow):
            if inputs.shape != self._usual.shape:
                columns.append(self._unseen(self._linear(), inputs)[rows])
                columns.append(self._fit(self._linear(), inputs, weights, rows))
        return np.column_stack(columns)

    def forecasts(self, rows: Ints, scores: Floats, options: CanaryOptions) -> tuple[Forecast, ...]:
        """Rehearse the audit with other coins, on stand-ins for the owner that train on the user's rows."""
        pairs = self._random.permuted(np.arange(len(rows)).reshape(-1, 2), axis=1)
        # Weights of variance 2 make a stand-in differ from the references as a model of other rows would.
        without = self._random.gamma(0.5, 2, len(self._labels)) * (np.arange(len(self._labels)) < self._real)
        without[rows] = 0
        if np.count_nonzero(without) < len(pairs):
            return ()
        enrolled = without.copy()
        enrolled[rows[pairs[:, 0]]] = 1
        found = []
        for name, model, inputs in (
            ("a random forest", self._forest(), self._ordinal),
            (
                "logistic regression" if self._task.has_classes else "linear regression",
                self._linear(),
                self._usual,
            ),
        ):
            before, after = (
                gaps(self._fit(model, inputs, w, rows), scores, pairs) for w in (enrolled, without)
            )
            clear = pairs_to_clear(before, after, options.level, options.tolerance)
            found.append(Forecast(name, pairs_to_detect(before, options.level), clear))
        return tuple(found)

    def _linear(self) -> Any:
        return self._task.estimator("linear")(tol=1e-3)

    def _forest(self) -> Any:
        return self._task.estimator("forest")(20, max_features="sqrt", random_state=self._seed)

    def _unseen(self, model: Any, inputs: Any) -> Floats:
        """Cross-fitted. The folds ignore which file a row came from, or its file would show in its score."""
        rows = np.arange(len(self._labels))
        if self._real < len(rows):
            return self._fit(model, inputs, (rows < self._real).astype(float), rows)
        folds, scores = self._random.permutation(len(rows)) % FOLDS, np.zeros(len(rows))
        for fold in range(FOLDS):
            scores[folds == fold] = self._fit(
                model, inputs, (folds != fold).astype(float), rows[folds == fold]
            )
        return scores

    def _fit(self, model: Any, inputs: Any, weights: Floats, rows: Ints) -> Floats:
        used = np.flatnonzero(weights)
        if len(set(self._labels[used])) < 2:
            return np.zeros(len(rows))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "The number of unique classes")
            model.fit(inputs[used], self._labels[used], sample_weight=weights[used])
        task, classes = self._task, list(range(self._outputs))
        given = getattr(model, task.predicts_by)(inputs[rows])
        predictions = task.predictions(given, len(rows), model, classes, "A reference model")
        return task.score(task.answers(predictions, self._labels[rows]))


def as_numbers(cells: pd.Series) -> pd.Series:
    """NaN for a cell that is no number of a usable size."""
    numbers = pd.to_numeric(cells.astype(object), errors="coerce").astype(float)
    return numbers.where(numbers.abs() < 1e100)


def _codes(cells: pd.Series) -> pd.Series:
    return pd.Series(pd.factorize(cells, sort=True)[0], cells.index)
