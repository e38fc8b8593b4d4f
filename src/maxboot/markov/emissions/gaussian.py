"""Gaussian emissions with a full covariance matrix for each state."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from maxboot.markov.emissions.normal_density import (
    compute_deviance,
    impute_residuals,
    make_row_chunks,
)
from maxboot.markov.emissions.protocol import MIN_WEIGHT, Moments, Parameters
from maxboot.markov.series import Series
from maxboot.utils.errors import InputError
from maxboot.utils.types import Floats, Ints, Mask

MAX_ENCODED_VALUE = 1e100
MAX_CONDITION_NUMBER = 1e12
MIN_EXTRA_ROWS = 4
"""A state needs this many more expected rows than there are columns."""
SPURIOUS_ROWS, SPURIOUS_VARIANCE_RATIO = 30, 0.01
"""A state with fewer rows, and with this fraction of the typical variance, is a chance cluster."""


@dataclass(frozen=True)
class GaussianEmission:
    """Values are encoded in units of ``min_sd``, so the variance constraint is eigenvalues >= 1.

    Without that constraint the likelihood is unbounded. ``min_sd`` is half of the rounding step,
    or about 0.002 of the noise's standard deviation if that is larger.
    """

    center: Floats
    min_sd: Floats
    tolerance: ClassVar[float] = 1e-10

    @classmethod
    def from_series(cls, series: Series) -> Self:
        centers, min_sds = [], []
        for column, is_observed in zip(series.values, series.is_observed, strict=True):
            halves = column[is_observed] / 2  # Their differences can't overflow.
            center, steps = np.median(halves), np.abs(np.diff(halves))
            half_resolution = np.diff(np.unique(halves)).min()
            min_sd = max(half_resolution, np.quantile(steps[steps > 0], 0.1) / 50)
            deviations = np.abs(halves - center)
            if deviations.max() / MAX_ENCODED_VALUE > min_sd:
                raise InputError(
                    f"y has outliers more than {MAX_ENCODED_VALUE:g} times as large as its noise.",
                    parameter="y",
                    hint='Remove the outliers, or pass emission="nonparametric".',
                )
            # A column of nearly equal values varies by less than its rounding step.
            min_sd *= min(1.0, np.std((halves - center) / min_sd))
            centers.append(2 * center)
            min_sds.append(min_sd)
        return cls(np.array(centers), np.array(min_sds))

    def encode_values(self, values: Floats) -> Floats:
        return (values / 2 - self.center[:, None] / 2) / (self.min_sd[:, None] / 2)

    def compute_log_density(self, series: Series, parameters: Parameters) -> Floats:
        means, precision = parameters["mean"], parameters["precision"]
        log_density = np.empty((*means.shape[:2], series.n_rows))
        # The Jacobian of the encoding gives the density in the units of the input.
        log_normalizers = np.log(self.min_sd) + np.log(2 * np.pi) / 2
        for rows in make_row_chunks(series.n_rows, means.size):
            residuals = series.values[:, rows] - means[..., None]
            deviance = compute_deviance(residuals, precision, has_missing=series.has_missing)
            deviance *= -0.5
            normalizer = log_normalizers @ series.is_observed[:, rows]
            np.subtract(deviance, normalizer, out=log_density[..., rows])
        return log_density

    def estimate_parameters(
        self, series: Series, weights: Floats, previous: Parameters | None
    ) -> Parameters:
        if series.has_missing:
            weights = weights * series.is_observed.any(axis=0)
        previous = previous or _estimate_marginals(series, weights)
        means, precision = previous["mean"], previous["precision"]
        sums, products = np.zeros_like(means), np.zeros_like(precision)
        for rows in make_row_chunks(series.n_rows, means.size):
            residuals = series.values[:, rows] - means[..., None]
            row_weights = np.ascontiguousarray(weights[..., rows])
            if series.has_missing:
                products += impute_residuals(residuals, precision, row_weights)[1]
            weighted = residuals * row_weights[:, :, None]
            sums += weighted.sum(axis=-1)
            products += weighted @ residuals.mT
        totals = weights.sum(axis=-1, keepdims=True) + MIN_WEIGHT
        shifts = sums / totals
        covariance = products / totals[..., None] - shifts[..., None] * shifts[..., None, :]
        return {"mean": means + shifts, **_constrain_covariance(covariance)}

    def find_collapsed(self, parameters: Parameters, row_counts: Floats) -> Mask:
        log_variances = np.log(parameters["min_eigenvalue"])
        typical = np.average(log_variances, axis=1, weights=row_counts, keepdims=True)
        is_narrow = log_variances < typical + np.log(SPURIOUS_VARIANCE_RATIO)
        return np.asarray(
            (log_variances <= 0)
            | (row_counts < len(self.center) + MIN_EXTRA_ROWS)
            | (is_narrow & (row_counts < SPURIOUS_ROWS))
        )

    def compute_moments(self, series: Series, weights: Floats, parameters: Parameters) -> Moments:
        covariance = np.linalg.inv(parameters["precision"][0])
        sds = np.sqrt(np.linalg.diagonal(covariance))
        correlations = covariance / sds[:, None] / sds[..., None]
        means = self.center + parameters["mean"][0] * self.min_sd
        return Moments(means, sds * self.min_sd, correlations)

    def simulate_values(
        self, parameters: Parameters, states: Ints, rng: np.random.Generator
    ) -> Floats:
        values = rng.standard_normal((len(self.center), len(states)))
        roots = np.linalg.inv(np.linalg.cholesky(parameters["precision"][0])).mT
        for state, (mean, root) in enumerate(zip(parameters["mean"][0], roots, strict=True)):
            values[:, states == state] = mean[:, None] + root @ values[:, states == state]
        return values


def _estimate_marginals(series: Series, weights: Floats) -> Parameters:
    """Return parameters with independent columns, from which a first M step can impute."""
    totals = weights @ series.is_observed.T + MIN_WEIGHT
    means = weights @ series.filled.T / totals
    variances = np.maximum(weights @ series.filled.T**2 / totals - means**2, 1)
    return {"mean": means, "precision": np.eye(series.n_columns) / variances[..., None]}


def _constrain_covariance(covariance: Floats) -> Parameters:
    """Raise the eigenvalues to 1, which solves the constrained M step, and invert."""
    eigenvalues, vectors = np.linalg.eigh(covariance)
    floor = np.maximum(eigenvalues[..., -1:] / MAX_CONDITION_NUMBER, 1)
    eigenvalues = np.maximum(eigenvalues, floor)
    precision = vectors / eigenvalues[..., None, :] @ vectors.mT
    return {"precision": precision, "min_eigenvalue": eigenvalues[..., 0]}
