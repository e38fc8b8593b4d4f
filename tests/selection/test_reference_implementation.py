import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import maxboot as mb
from maxboot.selection.builders.common import compute_compact_svd
from tests.selection.reference_implementation import (
    compute_variances,
    make_padded_pseudoinverse,
    select_reference,
)

N, P = 60, 6
ALPHAS = [300.0, 60.0, 10.0, 0.5]
STEPS = np.diff(np.eye(P), axis=0)


def make_problem(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(N, P)) * np.geomspace(2, 0.5, P) + 0.3
    scales = np.linspace(0.3, 1.5, N)
    return X, X @ [1, -1, 0.5, 0.1, 0, 0] + scales * rng.normal(size=N), scales, rng


def make_family_and_matrices(kind, X):
    if kind == "projection":
        return mb.families.projection(X), [make_padded_pseudoinverse(X, m) for m in range(1, P + 1)]
    if kind == "cutoff":
        u, s, vt = np.linalg.svd(X, full_matrices=False)
        return mb.families.spectral_cutoff(X), [vt[:m].T / s[:m] @ u[:, :m].T for m in range(1, 7)]
    penalty = STEPS.T @ STEPS if kind == "penalized" else np.eye(P)
    dense = [np.linalg.solve(X.T @ X + alpha * penalty, X.T) for alpha in ALPHAS]
    if kind == "ridge":
        return mb.families.ridge(X, ALPHAS[::-1]), dense
    if kind == "penalized":
        return mb.families.penalized(X, penalty, ALPHAS), dense
    return mb.families.matrices(dense, X), dense


def assert_same(chosen, expected):
    assert_allclose(chosen.statistics, expected.statistics, rtol=1e-6, atol=1e-10)
    assert_allclose(chosen.critical_values, expected.critical, rtol=1e-5, atol=1e-7)
    assert_array_equal(chosen.accepted, expected.accepted)
    assert chosen.index == expected.index


@pytest.mark.parametrize("kind", ["projection", "cutoff", "ridge", "penalized", "matrices"])
@given(
    seed=st.integers(0, 1000),
    loss=st.sampled_from(["prediction", "vector", "subvector", "functional", "matrix"]),
    known=st.booleans(),
    bias=st.sampled_from([None, 0.0, 1.0]),
    correction=st.sampled_from(["exact", "bonferroni"]),
)
def test_select_matches_reference(kind, seed, loss, known, bias, correction):
    X, y, scales, rng = make_problem(seed)
    family, dense = make_family_and_matrices(kind, X)
    matrix = rng.normal(size=(8, P))
    argument, W = {
        "prediction": ("prediction", X),
        "vector": ("vector", np.eye(P)),
        "subvector": ([0, 2], np.eye(P)[[0, 2]]),
        "functional": (matrix[0], matrix[:1]),
        "matrix": (matrix, matrix),
    }[loss]
    multipliers = rng.normal(size=(150, N))
    chosen = mb.select(
        family,
        y,
        loss=argument,
        noise=scales if known else None,
        tail=2,
        bias=bias,
        correction=correction,
        weights=multipliers,
    )
    dof = None
    if not known:
        residual_maker = np.eye(N) - X @ dense[-1]
        scales = residual_maker @ y / np.linalg.norm(residual_maker, axis=1)
        dof = (residual_maker**2).sum() * min(1, 3 * np.mean(scales**2) ** 2 / np.mean(scales**4))
    baselines = compute_variances([X @ estimator for estimator in dense], scales)
    weighted = [W @ estimator for estimator in dense]
    expected = select_reference(
        weighted, y, scales, multipliers, 2, bias, correction, baselines=baselines, dof=dof
    )
    expected.index = int(expected.accepted.argmax())
    assert_same(chosen, expected)
    assert_allclose(chosen.estimates, [estimator @ y for estimator in weighted], atol=1e-9)
    assert_allclose(chosen.estimate, weighted[expected.index] @ y, atol=1e-9)
    assert_allclose(chosen.coef, dense[expected.index] @ y, atol=1e-9)


@pytest.mark.parametrize("is_explicit", [False, True])
def test_select_matches_reference_for_partial_order(is_explicit):
    X, y, scales, rng = make_problem(3)
    penalties = [np.diag([1.0, 1, 1, 0, 0, 0]), np.diag([0.0, 0, 0, 1, 1, 1])]
    grid = list(itertools.product(ALPHAS, ALPHAS))
    dense = [np.linalg.solve(X.T @ X + np.tensordot(pair, penalties, 1), X.T) for pair in grid]
    family = mb.families.penalized(X, penalties, [ALPHAS, ALPHAS])
    if is_explicit:
        family = mb.families.matrices(dense, X, complexity=-np.array(grid))
    larger = [
        [m for m, b in enumerate(grid) if b != a and b[0] <= a[0] and b[1] <= a[1]] for a in grid
    ]
    multipliers = rng.normal(size=(200, N))
    chosen = mb.select(family, y, noise=scales, tail=2, bias=0.5, weights=multipliers)
    fits = [X @ estimator for estimator in dense]
    assert_same(chosen, select_reference(fits, y, scales, multipliers, 2, 0.5, "exact", larger))
    assert grid[chosen.index][0] < grid[chosen.index][1]


def test_select_with_fitted_pilot_is_plain_wild_bootstrap():
    X, y, _, rng = make_problem(4)
    family, dense = make_family_and_matrices("projection", X)
    fitted, multipliers = X @ dense[3] @ y, rng.normal(size=(300, N))
    chosen = mb.select(family, y, loss="vector", pilot=fitted, tail=3, bias=0, weights=multipliers)
    assert_same(chosen, select_reference(dense, y, y - fitted, multipliers, 3, 0, "exact"))


@pytest.mark.parametrize("clusters", [None, np.arange(N) // 3])
@pytest.mark.parametrize("distribution", ["gaussian", "rademacher", "mammen"])
def test_collect_replicates_has_sandwich_covariance(distribution, clusters):
    X, y, _, _ = make_problem(5)
    noise = mb.select(
        mb.families.projection(X),
        y,
        weights=distribution,
        clusters=clusters,
        n_resamples=20_000,
        rng=0,
    ).noise
    terms = noise.features * noise.scales[:, None]
    terms = terms if clusters is None else terms.reshape(-1, 3, P).sum(axis=1)
    assert_allclose(noise.covariance, terms.T @ terms, atol=1e-12)
    assert_allclose(np.cov(noise.collect_replicates(np.asarray, P)), terms.T @ terms, atol=0.06)


@pytest.mark.parametrize("degree", [0, 1, 2])
def test_kernel_matches_local_polynomial_regression(degree):
    rng = np.random.default_rng(0)
    x = 50 + 10 * rng.random(400)
    y = np.sin(x) + rng.normal(size=400) / 3
    family = mb.families.kernel(x, [0.5, 1, 4], degree=degree)
    for bandwidth, fitted in zip([4, 1, 0.5], mb.select(family, y).estimates, strict=True):
        exact = [
            np.polyfit(x - center, y, degree, w=np.exp(-(((x - center) / bandwidth) ** 2) / 4))[-1]
            for center in x[:50]
        ]
        assert_allclose(fitted[:50], exact, atol=2e-3)


@pytest.mark.parametrize("smallest", [0.1, 1e-9])
@pytest.mark.parametrize("is_wide", [False, True])
def test_compute_compact_svd_matches_lapack(smallest, is_wide):
    rng, expected = np.random.default_rng(0), np.geomspace(1, smallest, 5)
    X = (
        np.linalg.qr(rng.normal(size=(N, 5)))[0]
        * expected
        @ np.linalg.qr(rng.normal(size=(8, 5)))[0].T
    )
    X = X.T if is_wide else X
    left, values, right = compute_compact_svd(X)
    assert_allclose(values, expected, rtol=1e-6)
    assert_allclose(left * values @ right, X, atol=1e-13)
    assert_allclose([left.T @ left, right @ right.T], [np.eye(5)] * 2, atol=1e-9)


def test_diagnostics_match_definitions():
    X, y, scales, _ = make_problem(6)
    family = mb.families.projection(X)
    actual = mb.select(family, y, pilot=3).diagnostics
    hat = X[:, :4] @ np.linalg.pinv(X[:, :4])
    assert actual.variance_distortion == pytest.approx(hat.diagonal().max())
    assert actual.pilot_regularity == pytest.approx(np.linalg.norm(hat, axis=1).max())
    assert actual.covariance_distortion == pytest.approx(1, abs=1e-6)

    scaled = X * scales[:, None]
    leverages = np.diag(scaled @ np.linalg.pinv(scaled))
    known = mb.select(family, y, noise=scales).diagnostics
    assert known.design_regularity == pytest.approx(np.sqrt(leverages.max()))


def test_oracle_matches_definition():
    X = np.linalg.qr(np.random.default_rng(0).normal(size=(N, P)))[0]
    coef = np.array([30, 20, 2.0, 1.5, 0.5, 0])
    truth = X @ coef
    chosen = mb.select(mb.families.projection(X), truth, noise=1, tail=2, bias=1, rng=0)
    oracle = chosen.oracle(truth)
    good = [all(coef[k:m] @ coef[k:m] <= m - k for m in range(k, P + 1)) for k in range(1, P + 1)]
    assert oracle.index == good.index(True) == 3
    assert oracle.insensitive == (1, 2)
    assert oracle.bound == chosen.critical_values[1:3, 3].max()

    noisy = truth + np.random.default_rng(1).normal(size=N)
    biases = [mb.select(chosen.family, noisy, pilot=m).oracle(truth).pilot_bias for m in (2, 5)]
    assert biases == pytest.approx([np.hypot(1.5, 0.5), 0], rel=0.25, abs=1e-9)
