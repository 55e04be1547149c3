"""Guessing the sensitive column from the other columns, with no model and no label."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from ...arrays import Floats, Ints
from ...seeds import derive_seed
from ...study.attribute import IMPUTERS, AttributeStudy, Imputer
from .population import Knowledge, Population
from .sensitive import without_column

FOLDS = 3


@dataclass(frozen=True)
class Imputation:
    candidates: Floats
    """N × V probabilities."""
    known: Floats | None
    """The same for the known set, each row from a fit that did not see it; None unless asked for."""


Imputations = dict[Knowledge, dict[Imputer, Imputation]]
"""One run's: every imputer, on every known set."""


def impute(
    imputer: Imputer, known: Floats, codes: Ints, candidates: Floats, values: int, seed: int, crossed: bool
) -> Imputation:
    """Learn `codes` (indices of `values` values, at least two of them present) from the `known` rows."""
    fitted = _fit(imputer, known, codes, seed, crossed)
    return Imputation(
        _widen(fitted.predict_proba(candidates), fitted.classes_, values),
        _held_out(imputer, fitted, known, codes, values, seed) if crossed else None,
    )


def _fit(imputer: Imputer, known: Floats, codes: Ints, seed: int, out_of_bag: bool = False) -> Any:
    seed %= 2**32
    if imputer == "mlp":
        model = MLPClassifier(
            (256, 256), alpha=1e-8, batch_size=min(500, len(known)), max_iter=10, random_state=seed
        )
    elif imputer == "logistic":
        model = LogisticRegression(max_iter=200)
    else:
        # Leaves of one row would tie many candidates at the top, which is all that PPV looks at.
        model = RandomForestClassifier(min_samples_leaf=3, oob_score=out_of_bag, random_state=seed)
    with warnings.catch_warnings():
        # The paper's imputer stops after 10 epochs by design, and a small known set may hold many values.
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        return model.fit(known, codes)


def _held_out(imputer: Imputer, fitted: Any, known: Floats, codes: Ints, values: int, seed: int) -> Floats:
    if imputer == "forest":
        return _widen(fitted.oob_decision_function_, fitted.classes_, values)
    folds = np.empty(len(codes), dtype=int)
    folds[np.argsort(codes, kind="stable")] = np.arange(len(codes)) % FOLDS
    found = np.zeros((len(codes), values), dtype=np.float32)
    for fold in np.unique(folds):
        held = folds == fold
        present = np.unique(codes[~held])
        if len(present) == 1:
            found[held, present[0]] = 1.0
        else:
            model = _fit(imputer, known[~held], codes[~held], seed)
            found[held] = _widen(model.predict_proba(known[held]), model.classes_, values)
    return found


def _widen(probabilities: Floats, present: Ints, values: int) -> Floats:
    """A column for every value, with zeros for those that the fit never saw."""
    wide = np.zeros((len(probabilities), values), dtype=np.float32)
    wide[:, present] = probabilities
    return wide


def impute_run(study: AttributeStudy, population: Population, run: int) -> Imputations:
    dataset, sensitive, draw = population.dataset, population.sensitive, population.draws[run]
    candidates = without_column(dataset, sensitive, draw.candidates)
    return {
        knowledge: {
            imputer: impute(
                imputer,
                without_column(dataset, sensitive, rows),
                sensitive.codes[rows],
                candidates,
                values=sensitive.values,
                seed=derive_seed(study.seed, "impute", run),
                crossed=imputer in study.attribute.combine,
            )
            for imputer in IMPUTERS
        }
        for knowledge, rows in draw.known.items()
    }
