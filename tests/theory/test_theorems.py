import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.linalg import fractional_matrix_power
from scipy.stats import norm

from engine.theory import certificates, influence, transfer
from engine.theory.local import linearise, local_certificate
from engine.theory.vectors import decompose, length

ROUNDING = 1e-12
vectors = arrays(float, 4, elements=st.integers(-1000, 1000).map(lambda value: value / 1000))
sigmas = st.floats(0.05, 5)
shares = st.floats(0, 1)


def test_closed_forms_match_the_normal_distribution():
    distance = np.array([0, 0.3, 2, 9, 60])
    assert transfer.advantage(distance) == pytest.approx(2 * norm.cdf(distance / 2) - 1, abs=1e-15)
    assert transfer.error(distance) == pytest.approx(2 * norm.sf(distance / 2), rel=1e-11, abs=0)
    assert transfer.bound(0.5, 0.05) == pytest.approx(2 * norm.cdf(0.5 * 1.959964) - 1)


def test_the_bound_stays_accurate_for_tiny_errors():
    assert transfer.bound(0.01, transfer.error(60.0)) == pytest.approx(transfer.advantage(0.6), rel=1e-12)
    assert transfer.bound(0.0, 0.0) == 0
    assert 0 < transfer.bound(0.01, 0.0) < 0.5


def test_an_audit_worse_than_guessing_forces_nothing():
    assert transfer.bound(3.0, 1.2) == transfer.bound_linear(3.0, 1.2) == 0


def test_float32_and_nan_pass_through():
    values = np.array([0.5, np.nan], np.float32)
    for found in (transfer.advantage(values), transfer.error(values), transfer.bound(values, values)):
        assert found.dtype == np.float32
        assert np.isnan(found).tolist() == [False, True]


def test_decomposition_of_a_known_pair():
    parts = decompose(np.array([-3.0, 4]), np.array([2.0, 0]))
    assert (parts.along, parts.gamma, parts.p_norm, parts.p_perp_norm) == (-1.5, 1.5, 5, 4)


def test_without_a_compliance_vector_gamma_is_undefined_and_p_is_all_orthogonal():
    parts = decompose(np.array([3.0, 4]), np.zeros(2))
    assert np.isnan(parts.gamma)
    assert parts.p_perp_norm == 5


@given(vectors, vectors, sigmas, shares)
def test_equation_14_is_below_13_which_is_below_12(curiosity, compliance, sigma, clumsiness):
    assume(length(compliance) > 0)
    parts = decompose(curiosity, compliance)
    best = transfer.error(parts.c_norm / sigma)
    error = best + clumsiness * (1 - best)
    exact = transfer.advantage(np.hypot(parts.gamma * parts.c_norm, parts.p_perp_norm) / sigma)
    linear, bound = transfer.bound_linear(parts.gamma, error), transfer.bound(parts.gamma, error)
    assert exact == pytest.approx(transfer.advantage(length(curiosity) / sigma), abs=ROUNDING)
    assert 0 <= linear <= bound + ROUNDING
    assert bound <= exact + 1e-9
    assert (linear > 0) == (parts.gamma > 0 and error < 1)


@given(vectors, st.floats(0.01, 3), sigmas)
def test_equation_13_is_tight_when_p_lies_along_c(compliance, gamma, sigma):
    assume(length(compliance) > 0)
    bound = transfer.bound(gamma, transfer.error(length(compliance) / sigma))
    assert bound == pytest.approx(transfer.advantage(gamma * length(compliance) / sigma))


def test_no_certified_bound_exceeds_the_true_advantage():
    positive = []

    @given(vectors, vectors, vectors, vectors, st.sampled_from([0, 0.01, 0.1, 1]), sigmas, shares)
    def check(curiosity, compliance, miss_p, miss_c, roughness, sigma, clumsiness):
        proxies = curiosity + roughness * miss_p, compliance + roughness * miss_c
        assume(length(proxies[1]) > 0)
        slacks = map(certificates.tightest_slack, (curiosity, compliance), proxies)
        proof = certificates.certify(*proxies, *slacks)
        best = transfer.error(length(compliance) / sigma)
        error = best + clumsiness * (1 - best)
        bound = certificates.certified_bound(proof, transfer.separation(error), sigma)
        assert certificates.certified_bound_linear(proof, error, sigma) <= bound + ROUNDING
        assert bound <= transfer.advantage(length(curiosity) / sigma) + 1e-9
        positive.append(bound > 0 and proof.uncertainty > 0)

    check()
    assert sum(positive) >= 5


@pytest.mark.parametrize("sigma", [0.05, 0.5])
def test_a_certificate_bites_exactly_below_its_threshold(sigma):
    proof = certificates.Certificate(np.array([0.4, 0.4]), np.array([0.1, 0.1]))
    threshold = certificates.error_threshold(proof, sigma)
    assert threshold == pytest.approx(2 * norm.sf(0.1 / (2 * sigma * 0.4)))
    separation = transfer.separation(threshold * [0.99, 1.01])
    assert certificates.bites(proof, separation, sigma).tolist() == [True, False]
    assert (certificates.certified_bound(proof, separation, sigma) > 0).tolist() == [True, False]
    assert certificates.error_threshold(certificates.Certificate(np.array(0.0), np.array(0.0)), sigma) == 0


def test_equation_24_has_the_lipschitz_constant_of_the_normal_density():
    proof = certificates.Certificate(np.array(2.0), np.array(0.1))
    assert certificates.certified_bound_linear(proof, 0.2, 0.5) == pytest.approx(0.8 - 0.2 * norm.pdf(0))


def test_the_local_certificate_is_equation_31():
    random = np.random.default_rng(0)
    jacobian, moves = random.normal(size=(3, 5)), random.normal(size=(2, 5))
    metric = jacobian.T @ jacobian
    proof = local_certificate(*linearise(jacobian, moves), 2.0, honest=1, dishonest=2, member=3, absent=4)
    coefficient = abs(moves[0] @ metric @ moves[1]) / (moves[1] @ metric @ moves[1])
    assert (proof.coefficient, proof.uncertainty) == pytest.approx((coefficient, 5 * coefficient + 25))


@pytest.mark.parametrize("eta", [0, 0.5, 1.7])
def test_the_convex_geometry_matches_its_formulas_with_the_metric_written_out(eta):
    random = np.random.default_rng(1)
    jacobian, root, gradients = (
        random.normal(size=(3, 5)),
        random.normal(size=(5, 5)),
        random.normal(size=(2, 5)),
    )
    hessian, samples = root @ root.T + np.eye(5), 7
    half = fractional_matrix_power(hessian, -0.5).real
    assert influence.whitener(hessian) == pytest.approx(half)
    (target, forget), seen = gradients @ half, jacobian @ half
    for metric, alignment, coefficient in (
        (
            np.eye(5),
            influence.hessian_alignment(target, forget),
            influence.mechanism_coefficient(target, forget, eta),
        ),
        (
            seen.T @ seen,
            influence.query_alignment(seen, target, forget),
            influence.query_coefficient(seen, target, forget, eta),
        ),
    ):
        norms = np.sqrt([target @ metric @ target, forget @ metric @ forget])
        assert alignment == pytest.approx(target @ metric @ forget / norms.prod())
        assert coefficient == pytest.approx(abs(alignment) / abs(1 - eta) * norms[0] / norms[1])
    curiosity = influence.curiosity_proxy(seen, target, samples)
    compliance = influence.compliance_proxy(seen, forget, eta, samples)
    assert curiosity == pytest.approx(-jacobian @ np.linalg.solve(hessian, gradients[0]) / samples)
    assert compliance == pytest.approx(
        (1 - eta) * jacobian @ np.linalg.solve(hessian, gradients[1]) / samples
    )
    parts = decompose(curiosity, compliance)
    assert (parts.gamma, parts.p_perp_norm) == pytest.approx(
        (coefficient, influence.orthogonal_proxy_norm(curiosity, alignment))
    )
