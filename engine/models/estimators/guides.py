"""A guide for an estimator, from a stand-in of its family whose inner workings are known.

The stand-ins see encoded inputs and none of the surrogates' membership bits, so a poor match costs power and
never invents a leak.
"""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag
from scipy.special import softmax
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline

from ...arrays import Floats, Ints
from ...data.dataset import Dataset
from ...data.preparation import StudyData
from ...tasks.classification.task import for_each_class
from ..guide.influence import SKETCH, Effects, Gradients, Pilot, Sources, effects, mean_effects
from .recipes import BUILT_IN, encoded

Family = Literal["linear", "trees", "other"]

_EXACT_WEIGHTS, _EXACT_CLASSES = 2_048, 32
_BOOSTED = (HistGradientBoostingClassifier, HistGradientBoostingRegressor)
TREES = 400
_TREE_CELLS = 20_000
"""Training rows times classes. Above it the leaves grow, so that the trees' memory does not."""


def family(estimator: Any) -> Family:
    """Of a fitted estimator."""
    while isinstance(estimator, Pipeline) or hasattr(estimator, "best_estimator_"):
        estimator = estimator[-1] if isinstance(estimator, Pipeline) else estimator.best_estimator_
    if isinstance(estimator, _BOOSTED) or hasattr(estimator, "feature_importances_"):
        return "trees"
    return "linear" if hasattr(estimator, "coef_") else "other"


def stand_in_effects(
    kind: Family, data: StudyData, pilots: Sequence[tuple[Ints, int]], sources: Sources
) -> Iterator[Effects]:
    """`pilots` are each one's rows and seed."""
    dataset, classes = data.dataset, len(data.dataset.classes)
    if kind == "trees":
        pool = np.append(data.split.retained, data.split.forget)
        return mean_effects(
            [SharedLeaves(dataset, pool, data.train_size, sources.shared, pilots[0][1])], sources
        )
    pilots = [(rows, seed) for rows, seed in pilots if np.ptp(dataset.labels[rows])]
    if (
        kind == "linear"
        and 0 < classes <= _EXACT_CLASSES
        and classes * dataset.features[0].size <= _EXACT_WEIGHTS
    ):
        return mean_effects([NewtonStep(dataset, rows, sources.shared) for rows, _ in pilots], sources)
    hidden = () if kind == "linear" else (64,)
    return effects([network_pilot(dataset, rows, seed, hidden) for rows, seed in pilots], sources)


def _with_ones(inputs: Floats) -> Floats:
    return np.pad(inputs, ((0, 0), (0, 1)), constant_values=1)


def _outer(left: Floats, right: Floats) -> Floats:
    return (left[:, :, None] * right[:, None]).reshape(len(left), -1)


def _sums(source: Ints, count: int) -> sparse.csr_array:
    """Adds up the rows of each source."""
    return sparse.csr_array((np.ones(len(source)), (source, np.arange(len(source)))), (count, len(source)))


class NewtonStep:
    """The built-in logistic model's step for adding or removing a sample (Eq. 38), with its whole Hessian."""

    def __init__(self, dataset: Dataset, rows: Ints, shared: Ints) -> None:
        self._dataset, self._rows = dataset, rows
        self._model = BUILT_IN["logistic"](dataset.supervised, 0).fit(
            encoded(dataset, rows), dataset.labels[rows]
        )
        outputs, features = self._model.coef_.shape
        # The intercepts have no penalty. A tiny one settles their common shift, which moves no margin.
        hessian = np.diag(np.tile(np.append(np.full(features, 1 / self._model.C), 1e-6), outputs))
        for part in np.array_split(rows, len(rows) // 4096 + 1):
            inputs, shares, _, _ = self._at(part)
            hessian += block_diag(*(inputs.T * share @ inputs for share in shares.T))
            hessian -= _outer(shares, inputs).T @ _outer(shares, inputs)
        self._inverse = np.linalg.inv(hessian)
        self._shared = self._probes(shared).T

    def effects(self, rows: Ints, source: Ints, own: Ints) -> Floats:
        """Sources × the shared probes and then each one's own."""
        inputs, shares, errors, _ = self._at(rows)
        unit, width = np.eye(shares.shape[1]), inputs.shape[1]
        by_output = self._inverse.reshape(len(unit), width, -1)
        spans = [(inputs @ each).reshape(len(rows), -1, width) @ inputs[:, :, None] for each in by_output]
        leverage = shares[:, :, None] * (unit - shares[:, None]) @ np.concatenate(spans, axis=2)
        sign = np.where(np.isin(rows, self._rows), -1, 1)[:, None, None]
        steps = np.linalg.solve(unit + sign * leverage, errors[:, :, None])[:, :, 0]
        pulls = _sums(source, len(own)) @ _outer(steps, inputs) @ self._inverse
        return np.column_stack([pulls @ self._shared, (pulls * self._probes(own)).sum(axis=1)])

    def _probes(self, rows: Ints) -> Floats:
        inputs, _, _, slopes = self._at(rows)
        return _outer(slopes, inputs)

    def _at(self, rows: Ints) -> tuple[Floats, Floats, Floats, Floats]:
        """Inputs, and for each output its probability, its residual and the margin's slope in it."""
        inputs, labels = encoded(self._dataset, rows).astype(float), self._dataset.labels[rows]
        logits = inputs @ self._model.coef_.T + self._model.intercept_
        shares = softmax(for_each_class(logits), axis=1)[:, -logits.shape[1] :]
        errors = (labels[:, None] == self._model.classes_[-logits.shape[1] :]) - shares
        slopes = self._dataset.supervised.output_slopes(logits, labels, self._model)[1]
        return _with_ones(inputs), shares, errors, slopes


def network_pilot(dataset: Dataset, rows: Ints, seed: int, hidden: tuple[int, ...]) -> Pilot:
    task, targets = dataset.supervised, dataset.supervised.targets(dataset.labels)
    model = task.estimator("network")(
        hidden_layer_sizes=hidden, learning_rate_init=0.01, max_iter=30, random_state=seed % 2**31
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(encoded(dataset, rows), targets[rows])
    layers = list(zip(model.coefs_, model.intercepts_, strict=True))

    def folded(left: Floats, right: Floats) -> Floats:
        """An outer product or, if that is too long, products of random projections: alike on average."""
        most, random = SKETCH // len(layers), np.random.default_rng(seed)
        if left.shape[1] * right.shape[1] <= most:
            return _outer(left, right)
        one, other = (part @ random.choice([-1.0, 1.0], (part.shape[1], most)) for part in (left, right))
        return one * other / np.sqrt(most)

    def gradients(rows: Ints) -> Gradients:
        signals = [encoded(dataset, rows)]
        for weights, bias in layers[:-1]:
            signals.append(np.maximum(signals[-1] @ weights + bias, 0))
        logits, parts = signals[-1] @ layers[-1][0] + layers[-1][1], []
        responses, error = task.output_slopes(logits, targets[rows], model)
        for signal, (weights, _) in zip(signals[::-1], layers[::-1], strict=True):
            parts.append(folded(_with_ones(signal), error))
            error = error @ weights.T * (signal > 0)
        return Gradients(np.hstack(parts, dtype=np.float32), *task.loss_slopes(responses))

    return Pilot(rows, gradients)


class SharedLeaves:
    """A sample pulls the values of each leaf that it joins, such as its class shares, toward its own label.

    Each tree is grown on its own draw of `size` of the `pool`, and speaks for the samples that it left out.
    """

    def __init__(self, dataset: Dataset, pool: Ints, size: int, shared: Ints, seed: int) -> None:
        task, targets = dataset.supervised, dataset.supervised.targets(dataset.labels)
        self._columns, self._votes = task.leaf_votes(targets)
        forest = task.estimator("forest")(
            TREES,
            min_samples_leaf=max(1, size * dataset.outputs // _TREE_CELLS),
            max_features="sqrt",
            max_samples=min(size, len(pool)),
            random_state=seed % 2**31,
        ).fit(encoded(dataset, pool), targets[pool])
        trees = [tree.tree_ for tree in forest.estimators_]
        self._dataset, self._forest = dataset, forest
        self._first_node = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
        self._sizes = np.concatenate([tree.weighted_n_node_samples for tree in trees])
        self._shares = np.zeros((len(self._sizes), dataset.outputs), np.float32)
        self._shares[:, np.unique(self._columns[pool])] = np.vstack([tree.value[:, 0] for tree in trees])
        self._unseen = np.ones((len(dataset.labels), TREES), bool)
        for tree, drawn in enumerate(forest.estimators_samples_):
            self._unseen[pool[drawn], tree] = False
        self._shared = self._probes(shared).T.tocsr()

    def effects(self, rows: Ints, source: Ints, own: Ints) -> Floats:
        """Sources × the shared probes and then each one's own."""
        leaves, unseen = self._leaves(rows), self._unseen[rows]
        pull = unseen / (self._sizes[leaves] + 1) / unseen.sum(axis=1, keepdims=True)
        pulls = _sums(source, len(own)) @ self._by_leaf(rows, leaves, pull * self._votes[rows, None], -pull)
        return np.column_stack([(pulls @ self._shared).toarray(), (pulls * self._probes(own)).sum(axis=1)])

    def _probes(self, rows: Ints) -> sparse.csr_array:
        """With a pull, these give the sample's vote less the leaf's value for the probe, as a response."""
        leaves = self._leaves(rows)
        shares = self._shares[leaves, self._columns[rows, None]]
        mean = shares.mean(axis=1, keepdims=True, where=self._unseen[rows])
        slope = np.broadcast_to(
            self._dataset.supervised.leaf_slopes(mean, self._votes[rows, None]), leaves.shape
        )
        return self._by_leaf(rows, leaves, slope, slope * shares)

    def _leaves(self, rows: Ints) -> Ints:
        leaves: Ints = self._forest.apply(encoded(self._dataset, rows)) + self._first_node
        return leaves

    def _by_leaf(self, rows: Ints, leaves: Ints, own_class: Floats, any_class: Floats) -> sparse.csr_array:
        """A column for each node and class, and one more for each node."""
        classes = self._dataset.outputs
        first = leaves * (classes + 1)
        columns = np.hstack([first + self._columns[rows, None], first + classes])
        entries = (
            np.hstack([own_class, any_class]).ravel(),
            columns.ravel(),
            np.arange(len(rows) + 1) * 2 * TREES,
        )
        return sparse.csr_array(entries, (len(rows), len(self._sizes) * (classes + 1)))
