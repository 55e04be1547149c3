import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.linear_model import LogisticRegression

from engine.kinds.convex.losses import LOSSES
from engine.kinds.convex.objective import Objective
from engine.kinds.convex.plane import fit_gaussians, quadrants
from engine.kinds.convex.problem import Space, draw_forget
from engine.kinds.convex.refits import LeftOut
from engine.kinds.convex.removal import Removal, newton, residual, residual_budget

losses = pytest.mark.parametrize("loss", LOSSES)
FORGET = np.arange(40) % 10 == 3


def objective(loss="softmax", l2=5e-3, noise=0.0, spread=0.9):
    random, labels = np.random.default_rng(0), np.arange(40) % 4
    samples = Space(tuple("abcd"), loss, True).samples(
        quadrants(spread=spread).points(labels, random), labels
    )
    return Objective(samples, l2, noise * random.normal(size=(4, 6)))


def test_the_fit_is_scikit_learns():
    problem = objective()
    theirs = LogisticRegression(C=1 / (40 * 5e-3), fit_intercept=False, solver="newton-cg", tol=1e-12)
    theirs.fit(problem.samples.features, problem.samples.labels)
    assert problem.minimise() == pytest.approx(theirs.coef_, abs=1e-7)


@losses
def test_derivatives_match_finite_differences(loss):
    problem, weights = objective(loss, noise=1), np.random.default_rng(1).normal(size=(4, 6)) / 3

    def slope(function):
        return approx_fprime(weights.ravel(), lambda flat: np.ravel(function(flat.reshape(4, 6))), 1e-7)

    assert problem.gradient(weights).ravel() == pytest.approx(slope(problem.value), abs=1e-4)
    assert problem.hessian(weights) == pytest.approx(slope(problem.gradient), abs=1e-4)
    assert problem.samples.jacobian(weights) == pytest.approx(slope(problem.samples.respond), abs=1e-5)


@losses
def test_the_derived_lipschitz_constant_holds_and_is_nearly_reached(loss):
    random, steepest = np.random.default_rng(2), 0.0
    query = objective(loss).samples[:1]
    direction = query.features[0] / np.sum(query.features**2)
    for _ in range(1500):
        logits, step = random.normal(scale=2.5, size=4), 1e-5 * random.normal(size=4)
        before, after = (query.jacobian(np.outer(at, direction)) for at in (logits, logits + step))
        steepest = max(steepest, np.linalg.norm(after - before) / np.linalg.norm(np.outer(step, direction)))
    assert 0.7 * query.lipschitz() < steepest <= query.lipschitz()


@losses
@pytest.mark.parametrize("method", ["influence", "newton", "certified"])
@pytest.mark.parametrize(("l2", "spread"), [(5e-3, 0.9), (1e-6, 0.3)], ids=["overlapping", "separable"])
def test_batched_refits_and_removal_equal_one_cold_fit_after_another(loss, method, l2, spread):
    whole = objective(loss, l2, noise=l2 * 100 * (method == "certified"), spread=spread)
    batch = LeftOut(whole, np.flatnonzero(~FORGET)[::3])
    fitted = batch.minimise(whole.minimise())
    # At the median residual, half of the certified models retrain and half do not.
    removal = Removal(method, np.median(residual(batch, newton(batch, fitted, FORGET), FORGET)))
    unlearned = removal(batch, fitted, FORGET)
    for index, row in enumerate(batch.rows):
        alone = Objective(whole.samples[np.arange(40) != row], l2, whole.tilt)
        weights = alone.minimise()
        assert fitted[index] == pytest.approx(weights, abs=1e-8)
        assert unlearned[index] == pytest.approx(removal(alone, weights, np.delete(FORGET, row)), abs=1e-7)


def test_certified_removal_steps_within_its_budget_and_retrains_past_it():
    problem = objective("one_vs_rest", noise=0.3)
    weights = problem.minimise()
    stepped, retrained = newton(problem, weights, FORGET), problem.without(FORGET).minimise()
    spent = float(residual(problem, stepped, FORGET))
    assert np.abs(stepped - retrained).max() > 1e-5
    assert Removal("certified", 1.01 * spent)(problem, weights, FORGET) == pytest.approx(stepped, abs=1e-12)
    assert Removal("certified", 0.99 * spent)(problem, weights, FORGET) == pytest.approx(retrained, abs=1e-10)
    assert residual_budget(10, 1, 1e-4) == pytest.approx(10 / 4.3854, rel=1e-4)
    assert np.linalg.norm(problem.samples.features, axis=1) == pytest.approx(1)


def test_a_balanced_forget_set_takes_classes_evenly_and_spares_a_lone_sample():
    labels = np.array([0] * 30 + [1] * 10 + [2])
    forget = draw_forget(labels, 8, True, np.random.default_rng(0))
    assert np.bincount(labels[forget], minlength=3).tolist() == [4, 4, 0]


def test_gaussians_are_recovered_from_their_own_draws():
    points, labels = quadrants().draw(20_000, np.random.default_rng(0))
    found = fit_gaussians(points, labels, 4)
    assert np.abs(found.means) == pytest.approx(np.full((4, 2), 1.6), abs=0.05)
    assert found.covariances == pytest.approx(np.tile(0.81 * np.eye(2), (4, 1, 1)), abs=0.06)
