import numpy as np
import pandas as pd
import pytest
from scipy import stats

import maxboot as mb
from maxboot.core.resampling.weights import Weights
from tests.moments import reference_implementation
from tests.moments.reference_implementation import (
    SINGLE_BOOTSTRAP,
    assert_matches_reference,
    compute_bootstrap_t,
    compute_mean_and_variance,
)

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 30))
NOISE = RNG.normal(size=120)
Y = 2 * X[:, 3] - X[:, 7] + NOISE
CENTERED = X - X.mean(axis=0)


def test_screen_covariances_match_reference():
    table = np.random.default_rng(1).normal(size=(1100, 5))
    centered = table - table.mean(axis=0)
    products = centered[:, 1:] * centered[:, :1]
    expected = compute_bootstrap_t(lambda rows: compute_mean_and_variance(products[rows]), 1100)
    assert_matches_reference(mb.screen(table[:, 1:], table[:, 0], **SINGLE_BOOTSTRAP), *expected)


def test_screen_covariances_have_p_values_of_correlations(reference):
    table = pd.read_csv(reference / "hdi" / "riboflavin.csv.gz").to_numpy()
    covariances, correlations = (
        mb.screen(table[:, 1:], table[:, 0], kind=kind, n_resamples=499, rng=0)
        for kind in ("covariance", "correlation")
    )
    np.testing.assert_array_equal(covariances.p_adjusted, correlations.p_adjusted)
    assert np.sum(covariances.p_adjusted <= 0.05) >= 29
    permuted = mb.screen(table[:, 1:], table[:, 0], bootstrap="permutation", rng=0)
    assert np.sum(permuted.p_adjusted <= 0.05) == pytest.approx(74, abs=10)  # nilearn's count


@pytest.mark.parametrize("bootstrap", ["empirical", "permutation"])
@pytest.mark.parametrize("alternative", ["two-sided", "greater"])
def test_screen_intervals_agree_with_tests(bootstrap, alternative):
    table = X[:40] + np.outer(NOISE[:40], np.linspace(-2, 2, 30))
    whole = mb.screen(table, NOISE[:40], bootstrap=bootstrap, alternative=alternative, rng=0)
    for result in whole, whole.subset(range(15, 30)):
        (low, high), (lower, upper) = result.conf_int(), result.get_critical_values()
        excludes_zero = (low > 0) | (high < 0)
        assert excludes_zero.sum() >= 5
        assert np.all(result.p_adjusted[excludes_zero] <= 0.05)
        assert np.all((low < result.estimate) & (result.estimate < high))
        is_outside = (result.statistic < lower) | (result.statistic > upper)
        np.testing.assert_array_equal(is_outside, excludes_zero)
    expected = np.cov(table.T, NOISE[:40], ddof=0)[-1, :-1]
    np.testing.assert_allclose(whole.estimate, expected)


@pytest.mark.parametrize("has_missing", [False, True])
def test_screen_permutation_matches_reference(has_missing):
    y = np.where(np.arange(120) < 5 * has_missing, np.nan, Y)
    result = mb.screen(X, y, bootstrap="permutation", nan_policy="omit", n_resamples=99, rng=3)
    observed = ~np.isnan(y)
    scores, response = stats.zscore(X)[observed], stats.zscore(y[observed])
    permutations = Weights("permutation", len(response), 99, 3).get_indices()
    replicates = np.abs(response[permutations] @ scores)
    counts = np.sum(replicates >= np.abs(response @ scores), axis=0)
    np.testing.assert_allclose(result.p_value, (1 + counts) / 100)
    np.testing.assert_allclose(
        result.max_statistics, replicates.max(axis=1) / len(response) ** 0.5, rtol=1e-4
    )


def test_screen_permutation_rejects_clusters():
    with pytest.raises(mb.InputError, match="not exchangeable"):
        mb.screen(X, Y, bootstrap="permutation", clusters=np.arange(120) // 4)


def test_screen_correlations_match_reference():
    def fit_units(rows):
        estimate, influence = reference_implementation.compute_correlation_influence(
            np.c_[Y, X][rows]
        )
        return estimate[:30], (influence[:, :30] ** 2).sum(axis=0) * 120 / 119

    assert_matches_reference(
        mb.screen(X, Y, kind="correlation", **SINGLE_BOOTSTRAP),
        *reference_implementation.compute_fisher_t(fit_units, 120),
    )


@pytest.mark.parametrize("size", [1, 1e4])
def test_screen_fixed_design_matches_reference(size):
    y = Y + size * X[:, 3]
    design = np.c_[np.ones(120), X[:, [3, 7]]]
    hat = design @ np.linalg.pinv(design)
    products = CENTERED * ((y - hat @ y) / (1 - np.diag(hat)))[:, None]
    _, std_error, replicates = compute_bootstrap_t(
        lambda rows: compute_mean_and_variance(products[rows]), 120
    )
    result = mb.screen(X, y, design="fixed", **SINGLE_BOOTSTRAP)
    assert_matches_reference(result, CENTERED.T @ y / 120, std_error, replicates)


def test_retained_follows_intervals():
    result = mb.screen(np.c_[X, np.ones(120)], Y, design="fixed", rng=0)
    assert result.retained(0.95).tolist() == ["x3", "x7", "x30"]
    assert len(result.retained(0)) == 31
    assert len(result.retained(0.5, level=0.5)) < len(result.retained(0.5, level=0.99))


@pytest.mark.parametrize("design", ["random", "fixed"])
def test_screen_omits_rows_with_missing_response(design):
    y = np.r_[np.nan, Y[1:]]
    with pytest.raises(mb.InputError, match=r"y has .* row 0"):
        mb.screen(X, y, design=design)
    result = mb.screen(X, y, design=design, nan_policy="omit", rng=0)
    np.testing.assert_allclose(result.estimate, mb.screen(X[1:], Y[1:], rng=0).estimate)
