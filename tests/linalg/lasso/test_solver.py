import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Lasso, LassoCV

from maxboot.linalg.lasso.cross_validation import FOLD_COUNT, compute_cv_errors
from maxboot.linalg.lasso.gram import Gram
from maxboot.linalg.lasso.screening import solve_screened_lasso
from maxboot.linalg.lasso.solver import Responses, solve_lasso
from maxboot.regression.initial_fit import MCP_GAMMA, SCAD_GAMMA, InitialEstimator
from studies.linear_models import draw_toeplitz, standardize_columns


def draw_problem(seed, n=40, p=120, rho=0.9):
    rng = np.random.default_rng(seed)
    X = standardize_columns(draw_toeplitz(rng, n, p, rho))
    y = X[:, :3] @ [2, -1.5, 1][:p] + rng.normal(size=n)
    return X, y - y.mean()


def fit_lasso(X, y, alpha, weights=None, gram=Gram.from_columns, **options):
    gram = gram(np.ascontiguousarray(X.T))
    weights = np.ones(X.shape[1]) if weights is None else weights
    return solve_lasso(gram, Responses.from_values(gram, y[None]), alpha, weights, **options)


def assert_stationary(X, y, coef, slopes, tolerance=1e-7):
    gradient, active = X.T @ (y - X @ coef) / len(y), coef != 0
    assert np.allclose(gradient[active], slopes[active] * np.sign(coef[active]), atol=tolerance)
    assert (np.abs(gradient[~active]) <= slopes[~active] + tolerance).all()


@pytest.mark.parametrize("gram", [Gram.from_columns, Gram.without_matrix])
@pytest.mark.parametrize("alpha", [0.5, 0.1, 0.02])
def test_solve_lasso_matches_scikit_learn(gram, alpha):
    X, y = draw_problem(0)
    expected = Lasso(alpha, tol=1e-13, max_iter=10**6).fit(X, y).coef_
    assert np.allclose(fit_lasso(X, y, alpha, gram=gram).coef[0], expected, atol=1e-7)


@given(
    seed=st.integers(0, 10**6),
    n=st.integers(5, 50),
    p=st.integers(3, 200),
    rho=st.sampled_from([0, 0.9, 0.999]),
    alpha=st.sampled_from([3, 0.3, 0.01, 1e-5]),
    warm=st.booleans(),
)
def test_solve_lasso_satisfies_optimality_conditions(seed, n, p, rho, alpha, warm):
    X, y = draw_problem(seed, n, p, rho)
    X[:, -1] = X[:, 1]
    weights = np.random.default_rng(seed).uniform(0.5, 2, p)
    weights[[0, 2]] = 0, np.inf
    start = fit_lasso(X, y[::-1].copy(), 0.1, weights).coef if warm else None
    assert_stationary(X, y, fit_lasso(X, y, alpha, weights, start=start).coef[0], alpha * weights)


@given(seed=st.integers(0, 10**6), ratio=st.floats(0.25, 0.9), size=st.sampled_from([0, 1e4]))
def test_solve_lasso_scales_penalty_with_residuals(seed, ratio, size):
    X, y = draw_problem(seed)
    y = y + size * X[:, 50]
    fits = fit_lasso(X, y, 1e-4, ratio=ratio)
    expected = max(1e-4, ratio * np.std(y - X @ fits.coef[0]))
    assert fits.alpha[0] == pytest.approx(expected, rel=1e-4)
    assert_stationary(X, y, fits.coef[0], np.full(X.shape[1], fits.alpha[0]))


@given(seed=st.integers(0, 10**6), alpha=st.sampled_from([30, 0.5, 0.1]), is_warm=st.booleans())
def test_solve_screened_lasso_matches_solve_lasso(seed, alpha, is_warm):
    X, y = draw_problem(seed, p=400)
    gram, weights = Gram.without_matrix(X.T), np.r_[0 if is_warm else 1, np.inf, np.ones(398)]
    values = y + np.random.default_rng(seed).normal(size=(3, 40))
    start = fit_lasso(X, y, alpha, weights).coef[0] * is_warm
    expected = solve_lasso(gram, Responses.from_values(gram, values), alpha, weights).coef
    assert np.allclose(solve_screened_lasso(gram, values, alpha, weights, start), expected)


SLOPES = {
    "mcp": lambda size, alpha: np.maximum(alpha - size / MCP_GAMMA, 0),
    "scad": lambda size, alpha: np.where(
        size <= alpha, alpha, np.maximum(SCAD_GAMMA * alpha - size, 0) / (SCAD_GAMMA - 1)
    ),
}


@pytest.mark.parametrize("penalty", SLOPES)
@given(seed=st.integers(0, 10**6))
def test_initial_estimator_reaches_stationary_point(penalty, seed):
    X, y = draw_problem(seed, rho=0.5)
    initial = InitialEstimator(penalty, np.ones(X.shape[1]), 0.3)
    (coef,), _ = initial.fit(
        Gram.from_columns(np.ascontiguousarray(X.T)), y[None], np.arange(len(y))
    )
    assert_stationary(X, y, coef, SLOPES[penalty](np.abs(coef), 0.3), 1e-6)


def test_compute_cv_errors_matches_scikit_learn():
    X, y = draw_problem(1)
    units, grid = np.arange(len(y)) // 2, np.array([0.8, 0.4, 0.2, 0.1])
    folds = [(units % FOLD_COUNT != fold, units % FOLD_COUNT == fold) for fold in range(FOLD_COUNT)]
    folds = [tuple(map(np.flatnonzero, masks)) for masks in folds]
    expected = LassoCV(alphas=grid, cv=folds, tol=1e-12, max_iter=10**6).fit(X, y).mse_path_

    def solve(gram, responses, alpha, start):
        return solve_lasso(gram, responses, alpha, np.ones(X.shape[1]), start=start).coef

    errors = compute_cv_errors(
        Gram.from_columns(np.ascontiguousarray(X.T)), y[None], units, grid, solve
    )
    assert np.allclose(errors[0] / len(y), expected.mean(axis=1))
