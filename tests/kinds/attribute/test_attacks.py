import numpy as np
import pytest
from scipy.stats import pearsonr

from engine.kinds.attribute import value_attacks
from engine.kinds.attribute.imputers import impute
from engine.kinds.attribute.neurons import NeuronAttack, correlations
from engine.kinds.attribute.scoring import Scores, tree


def responses(confidence_in_class_one, labels):
    """From a table of candidates × values."""
    odds = np.array(confidence_in_class_one)
    return value_attacks.Responses.from_logits(
        [np.log(np.column_stack([1 - p, p])) for p in odds.T], np.array(labels)
    )


def test_correlations_are_pearsons_and_zero_for_a_constant_neuron():
    random = np.random.default_rng(0)
    activations, truth = random.normal(size=(50, 4)).astype(np.float32), random.random(50) < 0.3
    activations[:, 3] = 0.1
    expected = [pearsonr(activations[:, unit], truth).statistic for unit in range(3)]
    found = correlations(activations, truth)
    np.testing.assert_allclose(found[:3], expected, atol=1e-6)
    assert found[3] == 0


def test_the_neuron_score_is_the_weighted_mean_quantile_of_the_positively_correlated():
    truth = np.array([0, 0, 0, 1, 1], bool)
    known = np.array([[0, 1, 2, 3, 4], [9, 9, 9, 0, 0], [0, 30, 10, 20, 40]], float).T
    attack = NeuronAttack.fit(known, truth, count=10)
    assert attack.neurons.tolist() == [0, 2]
    np.testing.assert_allclose(attack.weights, [0.75**0.5, 3**-0.5])
    # The weights stand as 3 to 2.
    score = attack.score(np.array([[2.0, 0, 99], [-1, 0, 10]]))
    np.testing.assert_allclose(score, [(3 * 0.5 + 2 * 1) / 5, 2 * 0.25 / 5])
    assert NeuronAttack.fit(known, truth, count=1).neurons.tolist() == [0]


def test_a_network_with_no_correlated_neuron_ties_every_candidate():
    attack = NeuronAttack.fit(np.ones((4, 3)), np.array([1, 0, 0, 0], bool), count=10)
    assert attack.score(np.arange(6.0).reshape(2, 3)).tolist() == [0, 0]


def test_published_performance_is_the_confusion_by_true_label_and_the_mean_loss():
    logits = np.log([[0.8, 0.2], [0.4, 0.6], [0.5001, 0.4999], [0.1, 0.9]])
    found = value_attacks.Performance.from_logits(logits, np.array([0, 0, 0, 1]))
    np.testing.assert_allclose(found.confusion, [[2 / 3, 1 / 3], [0, 1]])
    assert found.loss == pytest.approx(-np.log([0.8, 0.4, 0.5001, 0.9]).mean())


def test_fredrikson_weighs_the_prior_by_the_true_labels_row_of_the_confusion_matrix():
    published = value_attacks.Performance(np.array([[0.9, 0.1], [0.4, 0.6]]), loss=1.0)
    # Each time only the rarer value gives the true label: 0.3 × 0.9 > 0.7 × 0.1, but 0.3 × 0.6 < 0.7 × 0.4.
    given = responses([[0.8, 0.2], [0.2, 0.8]], labels=[0, 1])
    assert value_attacks.fredrikson(given, np.array([0.7, 0.3]), published).tolist() == [1, 0]


def test_yeom_takes_the_commonest_value_that_looks_like_a_member():
    published = value_attacks.Performance(np.eye(2), loss=-np.log(0.7))
    given = responses([[0.9, 0.6, 0.8], [0.9, 0.8, 0.8], [0.6, 0.5, 0.6]], labels=[1, 1, 1])
    assert value_attacks.yeom(given, np.array([0.1, 0.6, 0.3]), published).tolist() == [2, 1, 1]


def test_cai_follows_confidence_in_the_true_label_and_wcai_weighs_it():
    given = responses([[0.6, 0.9], [0.6, 0.9]], labels=[1, 0])
    assert value_attacks.cai(given).tolist() == [1, 0]
    assert value_attacks.wcai(given, np.array([[0.7, 0.3], [0.0, 1.0]])).tolist() == [0, 1]


def test_csmia_has_three_cases():
    only_one_right, several_right, none_right = [0.01, 0.55, 0.3], [0.6, 0.01, 0.8], [0.4, 0.1, 0.2]
    assert value_attacks.csmia(
        responses([only_one_right, several_right, none_right], [1, 1, 1])
    ).tolist() == [
        1,
        2,
        0,
    ]


def test_the_tree_finds_a_region_that_neither_score_ranks_first():
    random = np.random.default_rng(0)
    attack, imputed = random.random((2, 400))
    found = tree(
        Scores(attack, np.array([0.9, 0.9, 0.1])),
        Scores(imputed, np.array([0.1, 0.9, 0.1])),
        (attack > 0.6) & (imputed < 0.4),
    )
    assert found.tolist() == [1, 0, 0]


@pytest.mark.parametrize("imputer", ["mlp", "logistic", "forest"])
def test_imputers_learn_a_rule_and_give_unseen_values_no_probability(imputer):
    rows = np.random.default_rng(0).normal(size=(400, 3)).astype(np.float32)
    codes = np.where(rows[:, 0] > 0, 3, 1)
    found = impute(imputer, rows[:300], codes[:300], rows[300:], values=4, seed=0, crossed=False).candidates
    assert np.mean(found.argmax(axis=1) == codes[300:]) > 0.9
    assert not found[:, [0, 2]].any()


@pytest.mark.parametrize("imputer", ["mlp", "logistic", "forest"])
def test_the_known_set_is_imputed_by_fits_that_did_not_see_the_row(imputer):
    random = np.random.default_rng(0)
    rows, codes = random.normal(size=(120, 100)).astype(np.float32), random.integers(2, size=120)
    found = impute(imputer, rows, codes, rows, values=2, seed=0, crossed=True)
    assert np.mean(found.candidates.argmax(axis=1) == codes) > 0.9
    assert np.mean(found.known.argmax(axis=1) == codes) < 0.65


def test_a_known_set_with_one_sensitive_row_can_be_cross_fitted():
    rows = np.arange(12, dtype=np.float32).reshape(6, 2)
    found = impute("logistic", rows, np.array([0, 0, 0, 0, 0, 1]), rows, values=2, seed=0, crossed=True)
    assert found.known[5].tolist() == [1, 0]
