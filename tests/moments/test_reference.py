"""Every path through `means` and `covariances` against its reference implementation."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import maxboot as mb
from maxboot.core.resampling.weights import Weights
from tests.moments import reference_implementation
from tests.moments.reference_implementation import (
    N_RESAMPLES,
    SEED,
    SEEDED_OPTIONS,
    SINGLE_BOOTSTRAP,
    assert_matches_reference,
    compute_bootstrap_t,
    compute_mean_and_variance,
)

LABELS = np.repeat(np.arange(12), np.arange(12) % 5 + 3)


def draw_data(n, p=7, seed=0, has_missing=False):
    rng = np.random.default_rng(seed)
    X = rng.gamma(5, size=(n, p)) - 5 + np.linspace(0, 1.5, p)
    return np.where(rng.random((n, p)) < 0.1 * has_missing, np.nan, X)


@given(st.integers(12, 70), st.integers(1, 12), st.integers(0, 999), st.booleans())
def test_means_one_sample(n, p, seed, has_missing):
    X = draw_data(n + 20 * has_missing, p, seed, has_missing)
    expected = compute_bootstrap_t(lambda rows: compute_mean_and_variance(X[rows]), len(X))
    assert_matches_reference(mb.means(X, nan_policy="omit", **SINGLE_BOOTSTRAP), *expected)


@pytest.mark.parametrize("shape", [(200, 3000), (40_000, 3), (4200, 520)], ids=str)
def test_means_many_row_and_column_chunks(shape):
    X = draw_data(*shape) / 10 + np.random.default_rng(1).normal(size=shape)
    counts, n = Weights("empirical", len(X), N_RESAMPLES, SEED).get_block(), len(X)
    shift = counts @ (X - X.mean(axis=0)) / n
    variance = (counts @ (X - X.mean(axis=0)) ** 2 / n - shift**2) / (n - 1)
    assert_matches_reference(
        mb.means(X, **SINGLE_BOOTSTRAP), X.mean(axis=0), stats.sem(X), shift / np.sqrt(variance)
    )


def test_means_raw_statistic_with_supplied_indices():
    X, rows = draw_data(30), np.random.default_rng(1).integers(30, size=(50, 30))
    replicates = (X[rows].mean(axis=1) - X.mean(axis=0)) * 30**0.5
    result = mb.means(X, studentize=False, weights=rows)
    assert_matches_reference(
        result, X.mean(axis=0), stats.sem(X), replicates, X.mean(axis=0) * 30**0.5
    )


@pytest.mark.parametrize("has_missing", [False, True])
@pytest.mark.parametrize("distribution", ["rademacher", "gaussian", "mammen"])
def test_means_wild_bootstrap(distribution, has_missing):
    X = draw_data(40, has_missing=has_missing)
    mean, variance = compute_mean_and_variance(X)
    multipliers = Weights(distribution, 40, N_RESAMPLES, SEED).get_block()
    fits = [compute_mean_and_variance(row[:, None] * (X - mean)) for row in multipliers]
    replicates = [shift / np.sqrt(value) for shift, value in fits]
    for weights in distribution, multipliers:
        result = mb.means(X, bootstrap="wild", weights=weights, nan_policy="omit", **SEEDED_OPTIONS)
        assert_matches_reference(result, mean, np.sqrt(variance), replicates)


@pytest.mark.parametrize("has_missing", [False, True])
def test_means_two_samples(has_missing):
    X, Y = (
        2 * draw_data(25, has_missing=has_missing),
        draw_data(45, seed=1, has_missing=has_missing),
    )
    (mean_x, var_x), (mean_y, var_y) = compute_mean_and_variance(X), compute_mean_and_variance(Y)
    centered_x = X - mean_x
    centered_y = Y - mean_y
    resamples = list(
        zip(
            reference_implementation.draw_resamples(25),
            reference_implementation.draw_resamples(45, stream=1),
            strict=True,
        )
    )
    replicates = [compute_welch_t(centered_x[one], centered_y[other]) for one, other in resamples]
    for keywords in (
        SINGLE_BOOTSTRAP,
        {"weights": [np.r_[one, 25 + other] for one, other in resamples]},
    ):
        result = mb.means(X, Y, nan_policy="omit", **keywords)
        assert_matches_reference(result, mean_x - mean_y, np.sqrt(var_x + var_y), replicates)


def compute_welch_t(X, Y):
    (mean_x, var_x), (mean_y, var_y) = compute_mean_and_variance(X), compute_mean_and_variance(Y)
    return (mean_x - mean_y) / np.sqrt(var_x + var_y)


@pytest.mark.parametrize(
    ("sizes", "has_missing"), [((4, 5), False), ((25, 40), False), ((25, 40), True)]
)
def test_means_permutation(sizes, has_missing):
    X, Y = (
        draw_data(sizes[0], has_missing=has_missing) + 3,
        draw_data(sizes[1], seed=1, has_missing=has_missing),
    )
    pooled = np.vstack([X - 2, Y])
    orders = Weights("permutation", len(pooled), N_RESAMPLES, SEED).get_indices()
    replicates = [compute_welch_t(*np.split(pooled[order], [len(X)])) for order in orders]
    (mean_x, var_x), (mean_y, var_y) = compute_mean_and_variance(X), compute_mean_and_variance(Y)
    result = mb.means(X, Y, null=2, bootstrap="permutation", nan_policy="omit", **SEEDED_OPTIONS)
    assert_matches_reference(
        result, mean_x - mean_y, np.sqrt(var_x + var_y), replicates, compute_welch_t(X - 2, Y)
    )


def test_means_permutation_of_clusters():
    X = draw_data(len(LABELS))
    clusters = [X[label == LABELS] for label in range(12)]

    def fit_units(order):
        groups = [[clusters[index] for index in part] for part in np.split(order, [5])]
        one, other = (
            reference_implementation.compute_sandwich(
                reference_implementation.compute_mean_influence, group
            )
            for group in groups
        )
        return one[0] - other[0], np.sqrt(one[1] + other[1])

    replicates = [
        np.divide(*fit_units(order))
        for order in Weights("permutation", 12, N_RESAMPLES, SEED).get_indices()
    ]
    result = mb.means(
        X[LABELS < 5], X[LABELS >= 5], clusters=LABELS, bootstrap="permutation", **SEEDED_OPTIONS
    )
    assert_matches_reference(result, *fit_units(np.arange(12)), replicates)


def test_means_sign_flips_of_pairs():
    X, Y = draw_data(20), draw_data(20, seed=1)
    signs = Weights("rademacher", 20, N_RESAMPLES, SEED).get_block()[..., None]
    replicates = stats.ttest_1samp(signs * (X - Y - 0.5), 0, axis=1).statistic
    result = mb.means(X, Y, null=0.5, paired=True, bootstrap="permutation", **SEEDED_OPTIONS)
    statistic = stats.ttest_rel(X - 0.5, Y).statistic
    assert_matches_reference(result, (X - Y).mean(axis=0), stats.sem(X - Y), replicates, statistic)


@pytest.mark.parametrize("has_missing", [False, True])
def test_means_clusters(has_missing):
    X = draw_data(len(LABELS), has_missing=has_missing)
    clusters = [X[label == LABELS] for label in range(12)]
    expected = compute_bootstrap_t(
        lambda index: reference_implementation.compute_sandwich(
            reference_implementation.compute_mean_influence, [clusters[i] for i in index]
        ),
        12,
    )
    assert_matches_reference(
        mb.means(X, clusters=LABELS, nan_policy="omit", **SINGLE_BOOTSTRAP), *expected
    )


def test_means_blocks_are_consecutive_clusters():
    X = draw_data(60)
    blocks, clusters = mb.means(X, block_length=5, **SINGLE_BOOTSTRAP), np.arange(60) // 5
    pd.testing.assert_frame_equal(
        blocks.to_frame(), mb.means(X, clusters=clusters, **SINGLE_BOOTSTRAP).to_frame()
    )


def test_means_crossed_clusters():
    """With the same clusters in both, the analysis is that of the paired differences."""
    X, Y = draw_data(len(LABELS)), draw_data(len(LABELS), seed=1)
    crossed = mb.means(X, Y, clusters=np.r_[LABELS, LABELS], **SINGLE_BOOTSTRAP)
    paired = mb.means(X, Y, paired=True, clusters=LABELS, **SINGLE_BOOTSTRAP)
    pd.testing.assert_frame_equal(crossed.to_frame(), paired.to_frame(), rtol=1e-3)


@pytest.mark.parametrize("kind", ["covariance", "moment"])
def test_covariances_and_moments(kind):
    X = draw_data(80, 5)
    left, right = np.triu_indices(5)
    centered = (X - X.mean(axis=0)) * np.sqrt(80 / 79) if kind == "covariance" else X
    products = centered[:, left] * centered[:, right]
    result = mb.covariances(X, kind=kind, **SINGLE_BOOTSTRAP)
    assert_matches_reference(
        result, *compute_bootstrap_t(lambda rows: compute_mean_and_variance(products[rows]), 80)
    )
    np.testing.assert_allclose(
        result.to_matrix(), np.cov(X.T) if kind != "moment" else X.T @ X / 80
    )


@pytest.mark.parametrize("labels", [np.arange(len(LABELS)), LABELS], ids=["rows", "clusters"])
def test_covariances_correlations(labels):
    X = np.cumsum(draw_data(len(labels), 4), axis=1)
    clusters = [X[labels == label] for label in np.unique(labels)]
    expected = reference_implementation.compute_fisher_t(
        lambda index: reference_implementation.compute_sandwich(
            reference_implementation.compute_correlation_influence, [clusters[i] for i in index]
        ),
        len(clusters),
    )
    given = LABELS if labels is LABELS else None
    assert_matches_reference(
        mb.covariances(X, kind="correlation", clusters=given, **SINGLE_BOOTSTRAP), *expected
    )


def test_covariances_correlation_interval_inverts_test():
    X = np.cumsum(draw_data(25, 3), axis=1)
    result = mb.covariances(X, kind="correlation", **SINGLE_BOOTSTRAP)
    for limits in result.conf_int():
        at_limits = mb.covariances(X, kind="correlation", null=limits, **SINGLE_BOOTSTRAP)
        assert np.all(np.abs(limits) < 1)
        assert np.allclose(np.abs(at_limits.statistic), result.critical_value())


def test_means_permutation_matches_multtest(reference):
    table = pd.read_csv(reference / "multtest" / "golub.csv.gz").to_numpy()
    peer_result = pd.read_csv(reference / "multtest" / "golub_maxT.csv")
    X, Y = table[table[:, 0] == 1, 1:], table[table[:, 0] == 0, 1:]
    result = mb.means(X, Y, bootstrap="permutation", n_resamples=9999, rng=0)
    np.testing.assert_allclose(result.statistic, peer_result.teststat, atol=1e-10)
    np.testing.assert_allclose(result.p_value, peer_result.rawp, atol=0.03)
    np.testing.assert_allclose(result.p_adjusted, peer_result.adjp, atol=0.03)
