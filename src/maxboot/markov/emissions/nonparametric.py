"""Emissions of any shape: smoothed histograms, joined across columns by a Gaussian copula."""

from dataclasses import dataclass
from functools import cache
from typing import ClassVar, Self

import numpy as np
from scipy.special import ndtri

from maxboot.markov.emissions.normal_density import compute_deviance, make_row_chunks
from maxboot.markov.emissions.protocol import MIN_WEIGHT, Moments, Parameters
from maxboot.markov.series import Series
from maxboot.utils.jit import compile_kernel
from maxboot.utils.scaling import compute_scales
from maxboot.utils.types import Floats, Mask

BIN_COUNT = 128
CLIP_QUANTILES = (0.005, 0.995)
PRIOR_ROWS = 0.1
"""Rows from the marginal distribution that are added to each state, so no density is 0."""
MIN_STATE_ROWS = 2


@dataclass(frozen=True)
class NonparametricEmission:
    """A state's density is stored as its ratio to the marginal density, on bins.

    Values are encoded as bin indices. The bins are even in the mean of the rank and the clipped
    value: ranks resolve dense regions, and values keep distant groups out of each other's kernels.
    """

    n_rows: int
    tolerance: ClassVar[float] = 1e-6

    @classmethod
    def from_series(cls, series: Series) -> Self:
        return cls(series.n_rows)

    def encode_values(self, values: Floats) -> Floats:
        low, high = np.nanquantile(values / 2, CLIP_QUANTILES, axis=1, keepdims=True)
        linear = (np.clip(values / 2, low, high) - low) / np.where(high > low, high - low, 1)
        ranks = Series(values, np.empty(0, bool)).ranks
        return np.asarray(np.floor((ranks + linear) / 2 * BIN_COUNT))

    def compute_log_density(self, series: Series, parameters: Parameters) -> Floats:
        log_ratios = parameters["log_ratio"]
        log_density = np.empty((*log_ratios.shape[:2], series.n_rows))
        for rows in make_row_chunks(series.n_rows, log_ratios[..., 0].size):
            log_density[..., rows] = _get_entries(log_ratios, series, rows, 0).sum(axis=2)
            if series.n_columns > 1:
                scores = _get_entries(parameters["score"], series, rows, np.nan)
                independent = np.nansum(scores**2, axis=2)
                precision = np.linalg.inv(parameters["correlation"])
                deviance = compute_deviance(scores, precision, has_missing=series.has_missing)
                log_density[..., rows] += (independent - deviance) / 2
        return log_density

    def estimate_parameters(
        self, series: Series, weights: Floats, previous: Parameters | None
    ) -> Parameters:
        histograms = _sum_by_bin(series.values, weights)
        marginal = histograms.sum(axis=1, keepdims=True) + MIN_WEIGHT
        marginal /= marginal.sum(axis=-1, keepdims=True)
        kernel = _make_kernel(self.n_rows, weights.shape[1])
        # The Nadaraya-Watson regression of the state probabilities on the bin index.
        ratios = (histograms @ kernel) / (marginal @ kernel) + PRIOR_ROWS
        ratios /= (ratios * marginal).sum(axis=-1, keepdims=True)
        if series.n_columns == 1:
            return {"log_ratio": np.log(ratios), "correlation": np.ones((*ratios.shape[:3], 1))}
        masses, tail = ratios * marginal, 0.5 / series.n_rows
        scores = ndtri(np.clip(masses.cumsum(axis=-1) - masses / 2, tail, 1 - tail))
        correlation = _estimate_correlation(series, weights, scores)
        return {"log_ratio": np.log(ratios), "score": scores, "correlation": correlation}

    def find_collapsed(self, parameters: Parameters, row_counts: Floats) -> Mask:
        return row_counts < MIN_STATE_ROWS

    def compute_moments(self, series: Series, weights: Floats, parameters: Parameters) -> Moments:
        means, sds = np.empty((2, weights.shape[1], series.n_columns))
        for column, is_observed in enumerate(series.is_observed):
            observed = series.values[column, is_observed]
            scale = compute_scales(observed)
            for state, probabilities in enumerate(weights[0]):
                row_weights = probabilities[is_observed] + MIN_WEIGHT
                mean = np.average(observed / scale, weights=row_weights)
                variance = np.average((observed / scale - mean) ** 2, weights=row_weights)
                means[state, column], sds[state, column] = scale * mean, scale * np.sqrt(variance)
        return Moments(means, sds, parameters["correlation"][0])


@cache
def _make_kernel(n_rows: int, n_states: int) -> Floats:
    """Return the smoothing matrix. A state spans about ``1 / n_states`` of the bins."""
    bandwidth = BIN_COUNT * n_rows ** (-1 / 5) / (4 * n_states)
    distances = np.subtract.outer(np.arange(BIN_COUNT), np.arange(BIN_COUNT)) / bandwidth
    return np.asarray(np.exp(-np.minimum(distances**2 / 2, 50)))


def _get_entries(tables: Floats, series: Series, rows: slice, missing_value: float) -> Floats:
    """Return each cell's entry in ``tables``, whose shape is (batch, states, columns, bins)."""
    indices = series.filled[:, rows].astype(int) + BIN_COUNT * np.arange(series.n_columns)[:, None]
    entries: Floats = tables.reshape(*tables.shape[:2], -1).take(indices, axis=-1)
    if series.has_missing:
        np.copyto(entries, missing_value, where=~series.is_observed[:, rows])
    return entries


def _estimate_correlation(series: Series, weights: Floats, scores: Floats) -> Floats:
    """Return the copula correlations, shrunk by one independent row for each column.

    Ties leave a normal score with variance below 1. The rest counts as independent noise.
    """
    identity = np.eye(series.n_columns)
    products = np.zeros((*scores.shape[:3], series.n_columns))
    for rows in make_row_chunks(series.n_rows, scores[..., 0].size):
        values = _get_entries(scores, series, rows, 0)
        products += (values * weights[:, :, None, rows]) @ values.mT
    # Missing scores are 0, which shrinks further and keeps the matrix positive definite.
    totals = weights @ series.is_observed.T.astype(float)
    sds = np.sqrt(np.maximum(np.linalg.diagonal(products), totals) + series.n_columns)
    return np.where(identity, 1, products / sds[..., None] / sds[..., None, :])


@compile_kernel
def _sum_by_bin(bins: Floats, weights: Floats) -> Floats:
    batch_size, n_states, n_rows = weights.shape
    sums = np.zeros((batch_size, n_states, len(bins), BIN_COUNT))
    for model, state, column in np.ndindex(sums.shape[:3]):
        for row in range(n_rows):
            if not np.isnan(bins[column, row]):
                sums[model, state, column, int(bins[column, row])] += weights[model, state, row]
    return sums
