"""A guide for an estimator, from a stand-in of its family whose inner workings are known.

The stand-ins see encoded inputs and none of the surrogates' membership bits, so a poor match costs power and
never invents a leak.
"""

import warnings
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from scipy import sparse
from scipy.special import logsumexp, softmax
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline

from ...arrays import Floats, Ints
from ...data.dataset import Dataset
from ..guide.influence import SKETCH, Gradients, Pilot
from .recipes import BUILT_IN, encoded

TREES = 400
_TREE_CELLS = 20_000
"""Training rows times classes. Above it the leaves grow, so that the trees' memory does not."""


def family(estimator: Any) -> Literal["linear", "trees", "other"]:
    """Of a fitted estimator."""
    while isinstance(estimator, Pipeline) or hasattr(estimator, "best_estimator_"):
        estimator = estimator[-1] if isinstance(estimator, Pipeline) else estimator.best_estimator_
    if isinstance(estimator, HistGradientBoostingClassifier) or hasattr(estimator, "feature_importances_"):
        return "trees"
    return "linear" if hasattr(estimator, "coef_") else "other"


def logistic_pilot(dataset: Dataset, rows: Ints, seed: int) -> Pilot:
    """For two classes and up to `SKETCH` weights, its effects are exactly Newton's step for the sample."""
    model = BUILT_IN["logistic"](seed).fit(encoded(dataset, rows), dataset.labels[rows])
    layers = [(model.coef_.T, model.intercept_)]
    return Pilot(rows, _Layers(dataset, layers, model.classes_, seed), ridge=1 / model.C)


def network_pilot(dataset: Dataset, rows: Ints, seed: int) -> Pilot:
    model = MLPClassifier((64,), learning_rate_init=0.01, max_iter=30, random_state=seed % 2**31)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(encoded(dataset, rows), dataset.labels[rows])
    layers = list(zip(model.coefs_, model.intercepts_, strict=True))
    return Pilot(rows, _Layers(dataset, layers, model.classes_, seed))


class _Layers:
    """The margin's gradient in dense layers with ReLUs between. Each layer's is an outer product."""

    def __init__(
        self, dataset: Dataset, layers: Sequence[tuple[Floats, Floats]], classes: Ints, seed: int
    ) -> None:
        self._dataset, self._layers, self._classes, self._seed = dataset, layers, classes, seed

    def __call__(self, rows: Ints) -> Gradients:
        signals = [encoded(self._dataset, rows)]
        for weights, bias in self._layers[:-1]:
            signals.append(np.maximum(signals[-1] @ weights + bias, 0))
        logits = signals[-1] @ self._layers[-1][0] + self._layers[-1][1]
        outputs = logits.shape[1]
        # Two classes share one output, the second's logit against 0.
        logits = np.pad(logits, ((0, 0), (len(self._classes) - outputs, 0)))
        own = self._dataset.labels[rows][:, None] == self._classes
        others = np.where(own, -np.inf, logits)
        margins = logits.sum(axis=1, where=own) - logsumexp(others, axis=1)
        error, parts = (own - softmax(others, axis=1))[:, -outputs:], []
        for signal, (weights, _) in zip(signals[::-1], self._layers[::-1], strict=True):
            parts.append(self._outer(np.pad(signal, ((0, 0), (0, 1)), constant_values=1), error))
            error = error @ weights.T * (signal > 0)
        return Gradients.of_margins(np.hstack(parts, dtype=np.float32), margins)

    def _outer(self, left: Floats, right: Floats) -> Floats:
        """Where it is too long, products of random projections, whose dot products are the same on average."""
        most, random = SKETCH // len(self._layers), np.random.default_rng(self._seed)
        if left.shape[1] * right.shape[1] <= most:
            return (left[:, :, None] * right[:, None]).reshape(len(left), -1)
        one, other = (part @ random.choice([-1.0, 1.0], (part.shape[1], most)) for part in (left, right))
        return one * other / np.sqrt(most)


class SharedLeaves:
    """A sample pulls the class shares of each leaf that it joins toward its own class.

    Each tree is grown on its own draw of `size` of the `pool`, and speaks for the samples that it left out.
    """

    def __init__(self, dataset: Dataset, pool: Ints, size: int, shared: Ints, seed: int) -> None:
        leaf = max(1, size * len(dataset.classes) // _TREE_CELLS)
        forest = RandomForestClassifier(
            TREES, min_samples_leaf=leaf, max_samples=min(size, len(pool)), random_state=seed % 2**31
        ).fit(encoded(dataset, pool), dataset.labels[pool])
        trees = [tree.tree_ for tree in forest.estimators_]
        self._dataset, self._forest = dataset, forest
        self._first_node = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
        self._sizes = np.concatenate([tree.weighted_n_node_samples for tree in trees])
        self._shares = np.zeros((len(self._sizes), len(dataset.classes)), np.float32)
        self._shares[:, forest.classes_] = np.vstack([tree.value[:, 0] for tree in trees])
        self._unseen = np.ones((len(dataset.labels), TREES), bool)
        for tree, drawn in enumerate(forest.estimators_samples_):
            self._unseen[pool[drawn], tree] = False
        self._shared = self._probes(shared).T.tocsr()

    def effects(self, rows: Ints, source: Ints, own: Ints) -> Floats:
        """Sources × the shared probes and then each one's own."""
        leaves, unseen = self._leaves(rows), self._unseen[rows]
        pull = unseen / (self._sizes[leaves] + 1) / unseen.sum(axis=1, keepdims=True)
        belongs = sparse.csr_array(
            (np.ones(len(rows)), (source, np.arange(len(rows)))), (len(own), len(rows))
        )
        pulls = belongs @ self._by_leaf(rows, leaves, pull, -pull)
        return np.column_stack([(pulls @ self._shared).toarray(), (pulls * self._probes(own)).sum(axis=1)])

    def _probes(self, rows: Ints) -> sparse.csr_array:
        """With a pull, these give [same class] − the leaf's share of the probe's class, as a margin."""
        leaves = self._leaves(rows)
        shares = self._shares[leaves, self._dataset.labels[rows][:, None]]
        probability = shares.mean(axis=1, keepdims=True, where=self._unseen[rows]).clip(0.02, 0.98)
        slope = np.broadcast_to(1 / (probability * (1 - probability)), leaves.shape)
        return self._by_leaf(rows, leaves, slope, slope * shares)

    def _leaves(self, rows: Ints) -> Ints:
        leaves: Ints = self._forest.apply(encoded(self._dataset, rows)) + self._first_node
        return leaves

    def _by_leaf(self, rows: Ints, leaves: Ints, own_class: Floats, any_class: Floats) -> sparse.csr_array:
        """A column for each node and class, and one more for each node."""
        classes = len(self._dataset.classes)
        first = leaves * (classes + 1)
        columns = np.hstack([first + self._dataset.labels[rows][:, None], first + classes])
        entries = (
            np.hstack([own_class, any_class]).ravel(),
            columns.ravel(),
            np.arange(len(rows) + 1) * 2 * TREES,
        )
        return sparse.csr_array(entries, (len(rows), len(self._sizes) * (classes + 1)))
