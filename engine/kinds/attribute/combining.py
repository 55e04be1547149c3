"""Joining an attack's score with an imputer's probability."""

from dataclasses import dataclass

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from ...arrays import Bools, Floats


@dataclass(frozen=True)
class Scores:
    """A score in [0, 1] for "is t*", on the known set and on the candidates."""

    known: Floats
    candidates: Floats


def product(attack: Scores, imputed: Scores) -> Floats:
    return attack.candidates * imputed.candidates


def tree(attack: Scores, imputed: Scores, sensitive: Bools) -> Floats:
    """The paper's small decision tree on the two scores. `sensitive` must hold both truth values.

    The authors fit it on a further labelled set, which the imputer never sees. Here it gets the known
    set alone, so that it cannot win by having more data.
    """
    model = DecisionTreeClassifier(max_depth=4, min_samples_split=10, min_samples_leaf=5, random_state=0)
    model.fit(np.column_stack([attack.known, imputed.known]), sensitive)
    found: Floats = model.predict_proba(np.column_stack([attack.candidates, imputed.candidates]))[:, 1]
    return found
