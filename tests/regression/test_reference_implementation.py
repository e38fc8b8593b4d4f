"""Every bootstrap against a reference implementation that uses scikit-learn's Lasso."""

import numpy as np
import pytest
from sklearn.linear_model import Lasso

import maxboot as mb
from maxboot.regression.bootstrap_model import MAX_LEVERAGE
from studies.linear_models import draw_toeplitz, standardize_columns

pytestmark = pytest.mark.filterwarnings("ignore:Without refits")

N, P, RESAMPLE_COUNT, ALPHA, NODEWISE = 48, 20, 6, 0.25, 0.15
rng = np.random.default_rng(3)
X = standardize_columns(draw_toeplitz(rng, N, P, 0.7))
Y = X[:, [2, 11]] @ [2, -1] + rng.normal(size=N)
CLUSTERS = rng.permutation(np.arange(N) % 20)


def fit_lasso(X, y, alpha):
    fit = Lasso(alpha, tol=1e-13, max_iter=10**6).fit(X, y)
    return fit.coef_, y - fit.predict(X)


Z = np.column_stack([fit_lasso(np.delete(X, j, 1), X[:, j], NODEWISE)[1] for j in range(P)])


def debias_reference(X, y, Z, groups, std_error, dof):
    n = len(y)
    coef, residuals = fit_lasso(X, y, ALPHA)
    products, overlap = Z * residuals[:, None], (Z * (X - X.mean(axis=0))).sum(axis=0)
    if std_error == "classic":
        error = np.linalg.norm(Z, axis=0) * residuals.std()
    else:
        sums = np.array([products[groups == group].sum(axis=0) for group in np.unique(groups)])
        error = np.linalg.norm(sums - sums.mean(axis=0), axis=0)
    factor = n / (n - 1 - np.count_nonzero(coef))
    estimate = coef + (factor if dof == "adjust" else 1) * products.sum(axis=0) / overlap
    return estimate, {"adjust": factor, "scale": factor**0.5, None: 1}[dof] * error / abs(overlap)


def make_reference_model(groups, estimate, dof):
    coef, noise = fit_lasso(X, Y, ALPHA)
    if dof != "adjust":
        return coef, noise
    fitted = np.column_stack([np.ones(N), X[:, coef != 0]])
    hat = fitted @ np.linalg.pinv(fitted) * (groups[:, None] == groups)
    leverage, axes = np.linalg.eigh(hat)
    noise = axes @ (axes.T @ noise / (1 - np.minimum(leverage, MAX_LEVERAGE)))
    return np.where(coef != 0, estimate, 0), noise - noise.mean()


def compute_reference_replicate(bootstrap, draw, truth, noise, groups, std_error, dof):
    if bootstrap == "linearized":
        terms = Z * noise[:, None] - (Z * noise[:, None]).mean(axis=0)
        classic = np.linalg.norm(Z, axis=0) * noise.std()
        return draw @ terms / (classic if std_error == "classic" else np.linalg.norm(terms, axis=0))
    columns, scores = X, Z
    if bootstrap == "paired":
        projector = np.eye(N) - np.outer(noise, noise) / (noise @ noise)
        columns, scores = (projector @ X)[draw], (projector @ Z)[draw]
        groups = np.arange(N)
    errors = noise * draw if bootstrap == "wild" else noise[draw]
    estimate, error = debias_reference(
        columns, columns @ truth + errors, scores, groups, std_error, dof
    )
    return (estimate - truth) / error


def assert_equals_reference(bootstrap, draws, std_error, dof, clusters=None):
    groups = np.arange(N) if clusters is None else clusters
    options = {"std_error": std_error, "dof": dof, "clusters": clusters, "weights": draws}
    result = mb.regress(mb.Design(X, NODEWISE), Y, alpha=ALPHA, bootstrap=bootstrap, **options)
    estimate, error = debias_reference(X, Y, Z, groups, std_error, dof)
    assert np.allclose(result.estimate, estimate, atol=1e-7)
    assert np.allclose(result.std_error, error, atol=1e-7)
    truth, noise = make_reference_model(groups, estimate, dof)
    expected = [
        compute_reference_replicate(bootstrap, draw, truth, noise, groups, std_error, dof)
        for draw in draws
    ]
    assert np.allclose(result.max_statistics, np.abs(expected).max(axis=1), atol=1e-4)
    exceeding = (np.abs(expected) >= np.abs(estimate / error)).sum(axis=0)
    assert np.allclose(result.p_value, (1 + exceeding) / (RESAMPLE_COUNT + 1))


@pytest.mark.parametrize("dof", ["adjust", "scale", None])
@pytest.mark.parametrize("std_error", ["robust", "classic"])
@pytest.mark.parametrize("bootstrap", ["wild", "residual", "paired", "linearized"])
def test_regress_bootstraps_match_reference(bootstrap, std_error, dof):
    rng = np.random.default_rng(0)
    samples_rows = bootstrap in ("residual", "paired")
    draws = (
        rng.integers(N, size=(RESAMPLE_COUNT, N))
        if samples_rows
        else rng.normal(size=(RESAMPLE_COUNT, N))
    )
    assert_equals_reference(bootstrap, draws, std_error, dof)


def test_regress_clusters_match_reference():
    draws = np.random.default_rng(0).normal(size=(RESAMPLE_COUNT, 20))[:, CLUSTERS]
    assert_equals_reference("wild", draws, "robust", "adjust", CLUSTERS)


@pytest.mark.parametrize("bootstrap", ["wild", "paired", "linearized"])
def test_regress_singleton_clusters_match_rows(bootstrap):
    baseline, clustered = (
        mb.regress(X, Y, alpha=ALPHA, bootstrap=bootstrap, clusters=clusters, n_resamples=19, rng=0)
        for clusters in (None, np.arange(N))
    )
    assert np.allclose(baseline.max_statistics, clustered.max_statistics, atol=1e-4)
