"""Reference implementations of the statistics, in float64, written from their formulas."""

import numpy as np

from maxboot.core.resampling.weights import Weights

N_RESAMPLES, SEED = 99, 3
SEEDED_OPTIONS = {"n_resamples": N_RESAMPLES, "rng": SEED}
SINGLE_BOOTSTRAP = SEEDED_OPTIONS | {"bootstrap": "single"}


def compute_mean_and_variance(rows):
    size = np.sum(~np.isnan(rows), axis=0)
    return np.nanmean(rows, axis=0), np.nanvar(rows, axis=0, ddof=1) / size


def compute_correlation_influence(rows):
    scores = (rows - rows.mean(axis=0)) / rows.std(axis=0)
    x, y = (scores[:, index] for index in np.triu_indices(rows.shape[1], 1))
    correlation = (x * y).mean(axis=0)
    return correlation, (x * y - correlation * (x**2 + y**2) / 2) / len(rows)


def compute_mean_influence(rows):
    mean = np.nanmean(rows, axis=0)
    return mean, np.nan_to_num(rows - mean) / np.sum(~np.isnan(rows), axis=0)


def compute_sandwich(influence, clusters):
    """The estimate and its variance from a list of clusters, each an array of rows."""
    estimate, rows = influence(np.concatenate(clusters))
    sums = np.add.reduceat(rows, np.cumsum([0, *map(len, clusters[:-1])]))
    return estimate, (sums**2).sum(axis=0) * len(clusters) / (len(clusters) - 1)


def draw_resamples(n_units, stream=0):
    """Return the units of each resample."""
    counts = Weights("empirical", n_units, N_RESAMPLES, SEED, stream).get_block().astype(int)
    return [np.repeat(np.arange(n_units), row) for row in counts]


def compute_bootstrap_t(fit, n_units):
    """``fit`` maps the sampled units to an estimate and its variance."""
    estimate, variance = fit(np.arange(n_units))
    replicates = [
        (value - estimate) / np.sqrt(square) for value, square in map(fit, draw_resamples(n_units))
    ]
    return estimate, np.sqrt(variance), np.array(replicates)


def compute_fisher_t(fit, n_units):
    """As `compute_bootstrap_t`, with the replicates and the statistic on Fisher's scale."""

    def fit_transformed(units):
        correlation, variance = fit(units)
        return np.arctanh(correlation), variance / (1 - correlation**2) ** 2

    estimate, variance = fit(np.arange(n_units))
    z, error, replicates = compute_bootstrap_t(fit_transformed, n_units)
    return estimate, np.sqrt(variance), replicates, z / error


def assert_matches_reference(result, estimate, std_error, replicates, statistic=None):
    statistic = np.abs(estimate / std_error if statistic is None else statistic)
    replicates = np.abs(replicates)
    order = np.argsort(-statistic)
    counts = [
        np.sum(replicates[:, order[index:]].max(axis=1) >= statistic[column] - 1e-9)
        for index, column in enumerate(order)
    ]
    adjusted = (1 + np.maximum.accumulate(counts))[np.argsort(order)] / (len(replicates) + 1)
    single = (1 + np.sum(replicates >= statistic - 1e-9, axis=0)) / (len(replicates) + 1)
    resolution = 1.01 / (len(replicates) + 1)
    np.testing.assert_allclose(result.estimate, estimate, rtol=1e-9, atol=1e-12)
    np.testing.assert_allclose(result.std_error, std_error, rtol=1e-8)
    np.testing.assert_allclose(result.max_statistics, replicates.max(axis=1), rtol=2e-3, atol=1e-4)
    np.testing.assert_allclose(result.p_value, single, atol=resolution)
    np.testing.assert_allclose(result.p_adjusted, adjusted, atol=resolution)
