import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from engine.models.guide import influence
from engine.models.guide.influence import Gradients, Pilot, Sources, effects
from engine.tasks.known import DEFAULT

RANDOM = np.random.default_rng(0)
INPUTS = RANDOM.normal(size=(260, 6)).astype(np.float32)
SIGNS = np.where(INPUTS[:, 0] + RANDOM.normal(size=260) > 0, 1, -1).astype(np.float32)
FEATURES = INPUTS * SIGNS[:, None]
SHARED = np.arange(240, 260)


def margins(rows):
    model = LogisticRegression(fit_intercept=False, tol=1e-10).fit(INPUTS[rows].astype(float), SIGNS[rows])
    return FEATURES @ model.coef_[0]


def pilot(rows):
    fitted = margins(rows).astype(np.float32)
    return Pilot(rows, lambda asked: Gradients(FEATURES[asked], *DEFAULT.loss_slopes(fitted[asked])))


def joined(pilots, sources):
    return [np.concatenate(each) for each in zip(*effects(pilots, sources), strict=True)]


def slow_effects(pilot):
    """Every sample's effect on every sample, from the formula as it is written."""
    features, residual, curvature = (each.astype(float) for each in pilot.gradients(np.arange(260)))
    hessian = sum(curvature[row] * np.outer(features[row], features[row]) for row in pilot.rows)
    hessian += influence.DAMPING * np.trace(hessian) / len(pilot.rows) * np.eye(6)
    kernel = features @ np.linalg.inv(hessian) @ features.T
    leverage = curvature * np.diag(kernel)
    divisor = np.where(np.isin(np.arange(260), pilot.rows), 1 - leverage, 1 + leverage)
    return (residual / divisor)[:, None] * kernel


@pytest.mark.parametrize("group", [1, 3, 40])
def test_chunks_give_the_formula_for_samples_and_groups(monkeypatch, group):
    monkeypatch.setattr(influence, "_CHUNK", 16)
    pilots, rows = [pilot(np.arange(0, 240, 2)), pilot(np.arange(100))], RANDOM.permutation(240)
    sources = Sources(rows, np.arange(240) // group, rows[group - 1 :: group], SHARED)
    shared, own = joined(pilots, sources)
    expected = np.mean([slow_effects(each) for each in pilots], axis=0)[rows].reshape(-1, group, 260).sum(1)
    np.testing.assert_allclose(shared, expected[:, SHARED], atol=1e-5)
    np.testing.assert_allclose(own, expected[np.arange(len(own)), sources.own], atol=1e-5)


def test_it_predicts_what_refitting_a_logistic_regression_does():
    trained, asked = np.arange(200), np.arange(190, 210)
    shared, _ = joined([pilot(trained)], Sources(asked, np.arange(20), asked, SHARED))
    refitted = [
        (margins(np.union1d(trained, [row])) - margins(np.setdiff1d(trained, [row])))[SHARED] for row in asked
    ]
    assert np.linalg.norm(shared - refitted) < 0.1 * np.linalg.norm(refitted)


def test_a_model_that_is_sure_of_everything_gives_no_direction():
    sure = Pilot(
        np.arange(100), lambda rows: Gradients(FEATURES[rows], *DEFAULT.loss_slopes(np.full(len(rows), 1e4)))
    )
    shared, own = joined([sure], Sources(np.arange(5), np.arange(5), np.arange(5), SHARED))
    assert not shared.any() and not own.any()
