"""Each fast path against its formula."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter
from scipy.stats import norm

from maxboot.core.resampling.resampler import Resampler
from maxboot.segmentation.autoregression import compute_lag_gram, select_autoregression
from maxboot.segmentation.noise import fit_noise
from maxboot.segmentation.outliers import Outliers, winsorize_series
from maxboot.segmentation.piecewise import accumulate_moments, compute_split_gain
from maxboot.segmentation.thresholds import calibrate_thresholds, compute_scale_maxima
from maxboot.segmentation.whitening import Whitener
from maxboot.segmentation.windows import Scan, find_exceedances, make_scales

NO_OUTLIERS = Outliers(np.empty(0, int), np.empty(0), np.empty(0))


def accumulate_rows(values):
    return np.cumulative_sum(values, axis=1, include_initial=True)


def compute_reference_statistics(series, squares, scale, degree):
    coefficients = np.repeat([[-1, 1], [1, -2, 1]][degree], scale.width * scale.step)
    statistics, radius = [], 32 // scale.step * scale.step
    for start in range(0, len(series) - len(coefficients) + 1, scale.step):
        window = slice(start, start + len(coefficients))
        variance = coefficients**2 @ squares[window]
        if len(coefficients) < 2 * radius:
            center = start + len(coefficients) // scale.step // 2 * scale.step
            stop = min(center + radius, len(series) // scale.step * scale.step)
            floor = squares[max(center - radius, 0) : stop].mean() * (coefficients @ coefficients)
            variance = max(variance, floor)
        statistics.append(abs(coefficients @ series[window]) / np.sqrt(variance))
    return np.array(statistics)


def compute_reference_maxima(noise, multipliers, scales, degree=0):
    maxima = np.zeros((len(scales), len(multipliers)))
    for (scale, resample), _ in np.ndenumerate(maxima):
        maxima[scale, resample] = max(
            compute_reference_statistics(
                row * multipliers[resample], row**2, scales[scale], degree
            ).max()
            for row in noise
        )
    return maxima


def make_lag_matrix(values, max_lag):
    padded = np.concatenate([np.full(max_lag + 1, values[0]), values])
    return padded, np.column_stack(
        [np.roll(padded, lag)[max_lag + 1 :] for lag in range(max_lag + 1)]
    )


@pytest.mark.parametrize("degree", [0, 1])
@pytest.mark.parametrize("row_count", [7, 101, 300])
def test_find_exceedances_matches_window_sums(degree, row_count):
    series, noise = np.random.default_rng(0).standard_t(3, (2, 2, row_count))
    scan = Scan(accumulate_rows(series), accumulate_rows(noise**2), [NO_OUTLIERS] * 2, [], degree)
    for scale in make_scales(row_count, degree):
        pairs = zip(series, noise**2, strict=True)
        expected = np.max([compute_reference_statistics(*pair, scale, degree) for pair in pairs], 0)
        windows, statistics = find_exceedances(*scan.subsample_sums(scale.step), scale, degree, 1.0)
        assert len(expected) == scale.window_count
        np.testing.assert_array_equal(windows, np.flatnonzero(expected > 1))
        np.testing.assert_allclose(statistics, expected[windows])


def test_subsample_sums_restores_outliers_up_to_root_of_step():
    outliers = Outliers(np.array([1, 9]), np.array([-100.0, 0.5]), np.array([3.0, 3.0]))
    scan = Scan(np.zeros((1, 13)), np.zeros((1, 13)), [outliers], [np.array([-3.0, 3.0])], 0)
    sums, squares = scan.subsample_sums(4)
    np.testing.assert_allclose(np.diff(sums), [[-3, 0, 0.5]])
    np.testing.assert_allclose(np.diff(squares), [[6**2 - 3**2, 0, 3.5**2 - 3**2]])


@pytest.mark.parametrize("degree", [0, 1])
def test_compute_scale_maxima_on_cells_matches_rows(degree):
    noise = np.random.default_rng(0).exponential(size=(2, 203)) - 1
    scales = [scale for scale in make_scales(203, degree) if scale.step >= 4]
    resampler = Resampler.from_keywords(50, "rademacher", n_resamples=9, rng=1)
    cells = noise[:, :200].reshape(2, 50, 4).sum(axis=2)
    actual = compute_scale_maxima(cells, accumulate_rows(noise**2), scales, degree, resampler)
    multipliers = np.pad(np.repeat(resampler.weights.get_block(), 4, axis=1), [(0, 0), (0, 3)])
    expected = compute_reference_maxima(noise, multipliers, scales, degree)
    np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_calibrate_thresholds_is_exceeded_by_stated_fraction_of_resamples():
    noise, scales = np.random.default_rng(0).normal(size=(1, 30)), make_scales(30, 0)
    resampler = Resampler.from_keywords(30, "gaussian", n_resamples=39, rng=1)
    thresholds = calibrate_thresholds(noise, accumulate_rows(noise**2), scales, 0, resampler, 0.9)
    maxima = compute_reference_maxima(noise, resampler.weights.get_block(), scales)
    assert np.sum((maxima - thresholds[:, None]).max(axis=0) > -1e-5) == 4


def test_calibrate_thresholds_uses_bonferroni_below_cell_size():
    noise, scales = np.random.default_rng(0).normal(size=(1, 4096)), make_scales(4096, 0)
    resampler = Resampler.from_keywords(1024, "rademacher", n_resamples=99, rng=1)
    cells = noise.reshape(1, -1, 4).sum(axis=2)
    thresholds = calibrate_thresholds(cells, accumulate_rows(noise**2), scales, 0, resampler, 0.9)
    for scale, threshold in zip(scales, thresholds, strict=True):
        if scale.step < 4:
            assert 0.09 < 2 * norm.sf(threshold) * scale.window_count * len(scales) <= 0.1


@given(st.integers(0, 99), st.integers(0, 10), st.integers(13, 30), st.integers(33, 40))
def test_compute_split_gain_matches_least_squares(seed, start, split, stop):
    values, rows = np.random.default_rng(seed).normal(size=40), np.arange(start, stop)
    step, hinge = rows >= split, np.maximum(rows - split + 0.5, 0)

    def compute_rss(*columns):
        return np.linalg.lstsq(np.column_stack([rows**0, *columns]), values[rows])[1][0]

    for degree, jump_penalty, expected in [
        (0, 0.0, compute_rss() - compute_rss(step)),
        (1, 0.0, compute_rss(rows) - compute_rss(rows, hinge, step)),
        (1, np.inf, compute_rss(rows) - compute_rss(rows, hinge)),
    ]:
        moments = accumulate_moments(values, degree)
        gain = compute_split_gain(moments, start, split, stop, jump_penalty)
        assert gain == pytest.approx(expected, abs=1e-9)


@given(st.integers(0, 99), st.integers(1, 50), st.integers(51, 100))
def test_compute_lag_gram_matches_matrix_product(seed, start, stop):
    rng = np.random.default_rng(seed)
    (padded, lags), weights = make_lag_matrix(rng.normal(size=100), 16), rng.exponential(size=4)
    expected = lags[start:stop].T * np.repeat(weights, 32)[start:stop] @ lags[start:stop]
    gram = compute_lag_gram(padded, weights, 32, start, stop, 16)
    np.testing.assert_allclose(gram, expected, atol=1e-8)


def test_select_autoregression_matches_least_squares():
    values = lfilter([1], [1, -0.5, 0.3, -0.2], np.random.default_rng(0).normal(size=3000))
    lags = make_lag_matrix(values, 16)[1]
    fit = select_autoregression(lags.T @ lags, 3000)
    coefficients, (rss,), *_ = np.linalg.lstsq(lags[:, 1:4], values)
    covariance = np.linalg.inv(lags[:, 1:4].T @ lags[:, 1:4]) * rss / 3000
    np.testing.assert_allclose(fit.coefficients, coefficients)
    np.testing.assert_allclose(fit.persistence_covariances, covariance.sum(axis=1))


def test_filter_series_filters_each_regime_and_preserves_lines():
    series = np.append(0, np.random.default_rng(0).normal(size=19))
    whitener = Whitener([0, 8, 20], [np.array([0.5]), np.array([0.6, 0.2])])
    first, second = lfilter([1, -0.5], 0.5, series), lfilter([1, -0.6, -0.2], 0.2, series)
    np.testing.assert_allclose(whitener.filter_series(series), np.append(first[:8], second[8:]))
    line = 3 + 2.0 * np.arange(20)
    np.testing.assert_allclose(whitener.filter_series(line, np.array([2.0, 2.0])), line)


def test_fit_noise_separates_steps_from_correlation():
    noise = lfilter([1], [1, -0.5, 0.3], np.random.default_rng(0).normal(size=6000))
    fit = fit_noise(winsorize_series(noise + np.repeat([0, 3, -2], 2000), 0), 0)
    np.testing.assert_allclose(fit.locations, [2000, 4000], atol=3)
    np.testing.assert_allclose(fit.whitener.coefficients, [[0.5, -0.3]], atol=0.04)


def test_winsorize_series_clips_short_excursions_and_keeps_steps():
    series = np.random.default_rng(0).uniform(size=200) + 50 * (np.arange(200) >= 100)
    series[[0, 30, 31, 32, 33, 199]] = 1e9
    assert winsorize_series(series, 0).outliers.rows.tolist() == [0, 30, 31, 32, 33, 199]
