import inspect

import numpy as np
import pytest
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from engine.data.dataset import Dataset
from engine.models.estimators.guides import NewtonStep, SharedLeaves, family, network_pilot

TRAINED, ADDED, PROBES = np.split(np.arange(330), [300, 310])


def points(classes):
    random = np.random.default_rng(0)
    inputs = random.normal(size=(330, 4)).astype(np.float32)
    labels = (inputs[:, :classes] + random.gumbel(size=(330, classes))).argmax(1)
    return Dataset("points", inputs, labels, tuple(map(str, range(classes))), np.arange(330).astype(str))


def refitted_margins(dataset, rows):
    model = LogisticRegression(tol=1e-9).fit(dataset.features[rows].astype(float), dataset.labels[rows])
    own = model.predict_proba(dataset.features[PROBES])[np.arange(20), dataset.labels[PROBES]]
    return np.log(own / (1 - own))


@pytest.mark.parametrize("classes", [2, 3])
def test_the_logistic_guide_is_what_refitting_with_and_without_the_sample_changes(classes):
    dataset, rows = points(classes), np.append(TRAINED[:5], ADDED[:5])
    found = NewtonStep(dataset, TRAINED, PROBES).effects(rows, np.arange(10), rows)[:, :-1]
    exact = [
        refitted_margins(dataset, np.union1d(TRAINED, row))
        - refitted_margins(dataset, np.setdiff1d(TRAINED, row))
        for row in rows
    ]
    assert np.linalg.norm(found - exact) < 0.02 * np.linalg.norm(exact)


def test_the_network_guide_has_the_gradients_of_its_margins():
    dataset = points(3)
    gradients = network_pilot(dataset, TRAINED, 0, (8,)).gradients
    weights = inspect.getclosurevars(gradients).nonlocals["layers"][0][0]
    before = gradients(PROBES)
    weights[0] += 1e-3
    change = logit(before.residual) - logit(gradients(PROBES).residual)
    # The last layer's 9 × 3 numbers come first.
    predicted = 1e-3 * before.features[:, 27 : 27 + 8].sum(1)
    np.testing.assert_allclose(change, predicted, atol=0.02 * np.abs(predicted).max())


def test_shared_leaves_match_a_loop_over_the_trees(monkeypatch):
    monkeypatch.setattr("engine.models.estimators.guides.TREES", 20)
    dataset, rows = points(3), np.array([3, 4, 5])
    guide = SharedLeaves(dataset, TRAINED, 40, PROBES, 0)
    forest, labels = guide._forest, dataset.labels

    draws, leaves = forest.estimators_samples_, forest.apply(dataset.features)

    def effect(sample, probe):
        pulls, shares = [], []
        for tree, drawn, (leaf, other) in zip(
            forest.estimators_, draws, leaves[[sample, probe]].T, strict=True
        ):
            share = tree.tree_.value[other, 0, labels[probe]]
            pull = ((labels[sample] == labels[probe]) - share) / (
                tree.tree_.weighted_n_node_samples[leaf] + 1
            )
            pulls += [pull * (leaf == other)] * (sample not in drawn)
            shares += [share] * (probe not in drawn)
        probability = np.clip(np.mean(shares), 0.02, 0.98)
        return np.mean(pulls) / (probability * (1 - probability))

    expected = [
        [effect(3, probe) for probe in (*PROBES, 3)],
        [effect(4, probe) + effect(5, probe) for probe in (*PROBES, 5)],
    ]
    assert np.count_nonzero(expected) > 4
    np.testing.assert_allclose(guide.effects(rows, np.array([0, 1, 1]), rows[::2]), expected, atol=1e-5)


def test_a_pipeline_belongs_to_the_family_of_its_last_step():
    dataset = points(2)
    steps = {
        "linear": LogisticRegression(),
        "trees": DecisionTreeClassifier(),
        "other": KNeighborsClassifier(),
    }
    for name, step in steps.items():
        assert family(make_pipeline(step).fit(dataset.features, dataset.labels)) == name
